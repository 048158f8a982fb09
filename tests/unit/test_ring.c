#include "collector/protocol/ring.h"

#include "common/base/bytes.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { RING_SIZE = 512, EXACT = PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP };

static const uint64_t pebs_fields = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_READ |
                                    PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT |
                                    PERF_SAMPLE_DATA_SRC;

/* In the order of perf_event_open(2). */
struct pebs_record {
    struct perf_event_header header;
    uint64_t ip, address, value, time_enabled, time_running, branch_count;
    struct perf_branch_entry branches[2];
    uint64_t weight, data_source;
};

struct recording {
    struct perf_event_mmap_page page;
    uint64_t words[RING_SIZE / sizeof(uint64_t)];
    struct ring ring;
};

static void start_at(struct recording *recording, uint64_t position)
{
    *recording = (struct recording){
        .page = {.data_head = position, .data_tail = position},
        .ring = {&recording->page, (const uint8_t *)recording->words, RING_SIZE, pebs_fields}};
}

static void put(struct recording *recording, const void *record, size_t size)
{
    for (size_t i = 0; i < size; i++)
        memcpy((uint8_t *)recording->words + recording->page.data_head++ % RING_SIZE,
               (const uint8_t *)record + i, 1);
}

static void put_sample(struct recording *recording, uint16_t misc, uint64_t ip)
{
    const struct pebs_record record = {{PERF_RECORD_SAMPLE, misc, sizeof record},
                                       ip,
                                       0x7000,
                                       100003,
                                       900,
                                       450,
                                       2,
                                       {{.from = 0x1100, .to = 0x1200}, {.from = 1, .to = 2}},
                                       231,
                                       0x68100142};
    put(recording, &record, sizeof record);
}

static void put_words(struct recording *recording, uint32_t type, const uint64_t *words,
                      uint16_t count)
{
    const struct perf_event_header header = {type, 0,
                                             (uint16_t)(sizeof header + count * sizeof *words)};
    put(recording, &header, sizeof header);
    put(recording, words, count * sizeof *words);
}

static struct ring_record next_of_kind(struct recording *recording, unsigned kind)
{
    struct ring_record record;
    assert_true(ring_next(&recording->ring, &record, NULL));
    assert_int_equal(record.kind, kind);
    return record;
}

static void assert_empty(struct recording *recording)
{
    assert_false(ring_next(&recording->ring, &(struct ring_record){0}, NULL));
    assert_int_equal(recording->page.data_tail, recording->page.data_head);
}

static void pebs_samples_are_read_wherever_the_ring_wraps(void **state)
{
    (void)state;
    for (uint64_t position = 0; position < 2 * RING_SIZE; position += sizeof(uint64_t)) {
        struct recording recording;
        start_at(&recording, position);
        put_sample(&recording, EXACT, 0x1234);
        put_sample(&recording, PERF_RECORD_MISC_USER, 0x1235);
        for (uint64_t i = 0; i < 2; i++) {
            const struct ring_record record = next_of_kind(&recording, RING_SAMPLE);
            assert_int_equal(record.pc, 0x1234 + i);
            assert_int_equal(record.is_exact, i == 0);
            assert_int_equal(record.data_address, 0x7000);
            assert_memory_equal(&record.reading, (&(struct counter_reading){100003, 900, 450}),
                                sizeof record.reading);
            assert_int_equal(record.branch_from, 0x1100);
            assert_int_equal(record.branch_to, 0x1200);
            assert_int_equal(record.latency, 231);
            assert_int_equal(record.data_source, 0x68100142);
        }
        assert_empty(&recording);
    }
}

/* The kernel's own bit fields say where each fact is. */
static void branch_stacks_are_copied_wherever_the_ring_wraps(void **state)
{
    (void)state;
    const struct pebs_record sample = {
        {PERF_RECORD_SAMPLE, EXACT, sizeof sample},
        .branch_count = 2,
        .branches =
            {{.from = 1, .to = 2, .mispred = 1, .cycles = 0xffff, .type = PERF_BR_COND},
             {.from = 3, .to = 4, .predicted = 1, .in_tx = 1, .abort = 1, .type = PERF_BR_RET}},
        .weight = 231};
    const struct branch expected[] = {
        {1, 2,
         BRANCH_MISPREDICTED | PERF_BR_COND << BRANCH_TYPE_SHIFT | 0xffff << BRANCH_CYCLES_SHIFT},
        {3, 4,
         BRANCH_PREDICTED | BRANCH_IN_TRANSACTION | BRANCH_ABORTED |
             PERF_BR_RET << BRANCH_TYPE_SHIFT}};
    for (uint64_t position = 0; position < RING_SIZE; position += sizeof(uint64_t)) {
        struct recording recording;
        struct ring_record record;
        struct branch branches[RING_MOST_BRANCHES];
        start_at(&recording, position);
        put(&recording, &sample, sizeof sample);
        assert_true(ring_next(&recording.ring, &record, branches));
        assert_int_equal(record.branch_count, 2);
        assert_memory_equal(branches, expected, sizeof expected);
        assert_true(record.branch_from == 1 && record.branch_to == 2 && record.latency == 231);
        assert_empty(&recording);
    }
}

static void no_more_branches_are_read_than_the_record_and_the_room_hold(void **state)
{
    (void)state;
    enum { HELD = RING_MOST_BRANCHES + 2, SIZE = (2 + 3 * HELD) * sizeof(uint64_t) };
    static const struct {
        uint64_t claimed, size, copied;
        bool is_whole;
    } cases[] = {{0, SIZE, 0, true},
                 {HELD, SIZE, RING_MOST_BRANCHES, true},
                 {UINT64_MAX, 64, 0, false},
                 {5, 8, 0, false}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t words[512] = {PERF_RECORD_SAMPLE | cases[i].size << 48, cases[i].claimed};
        struct perf_event_mmap_page page = {.data_head = cases[i].size};
        struct ring ring = {&page, (const uint8_t *)words, sizeof words, PERF_SAMPLE_BRANCH_STACK};
        struct ring_record record = {0};
        struct branch branches[RING_MOST_BRANCHES];
        assert_int_equal(ring_next(&ring, &record, branches), cases[i].is_whole);
        assert_int_equal(record.branch_count, cases[i].copied);
    }
}

static void losses_and_throttles_are_told_and_the_rest_is_skipped(void **state)
{
    (void)state;
    struct recording recording;
    start_at(&recording, RING_SIZE - 16);
    put_words(&recording, PERF_RECORD_LOST, (uint64_t[]){77, 12}, 2);
    put_words(&recording, PERF_RECORD_THROTTLE, (uint64_t[]){1, 77, 77}, 3);
    put_words(&recording, PERF_RECORD_UNTHROTTLE, (uint64_t[]){2, 77, 77}, 3);
    put_words(&recording, 999, (uint64_t[]){0}, 1);
    put_words(&recording, PERF_RECORD_LOST_SAMPLES, (uint64_t[]){5}, 1);
    put_sample(&recording, EXACT, 0x42);
    assert_int_equal(next_of_kind(&recording, RING_LOST).lost, 12);
    next_of_kind(&recording, RING_THROTTLE);
    assert_int_equal(next_of_kind(&recording, RING_LOST).lost, 5);
    assert_int_equal(next_of_kind(&recording, RING_SAMPLE).pc, 0x42);
    assert_empty(&recording);
}

static void a_record_of_impossible_size_empties_the_ring(void **state)
{
    (void)state;
    static const uint16_t sizes[] = {0, 4, 12, RING_SIZE};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct recording recording;
        start_at(&recording, 0);
        put(&recording, &(struct perf_event_header){PERF_RECORD_SAMPLE, 0, sizes[i]},
            sizeof(struct perf_event_header));
        put_sample(&recording, EXACT, 1);
        assert_empty(&recording);
    }
}

/* Each round overfills the ring, so the kernel wraps it and reports what it dropped. */
static void the_kernels_own_ring_accounts_for_every_fault(void **state)
{
    (void)state;
    enum { ROUNDS = 3 };
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), per_round = page / 16,
                 size = ROUNDS * per_round * page;
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                   .sample_period = 1,
                                   .sample_type =
                                       PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_READ,
                                   .read_format = RING_READ_FORMAT,
                                   .exclude_kernel = 1};
    const int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    if (fd < 0) {
        print_message("skipped: perf events are denied here\n");
        skip();
    }
    uint8_t *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(pages != MAP_FAILED && memory != MAP_FAILED);
    madvise(memory, size, MADV_NOHUGEPAGE);
    struct ring ring = {(void *)pages, pages + page, page, attr.sample_type};
    uint64_t records = 0, lost = 0, ours = 0;
    for (size_t i = 0; i < ROUNDS * per_round; i++) {
        ((volatile uint8_t *)memory)[i * page + 5] = 1;
        for (struct ring_record record;
             i % per_round == per_round / 2 && ring_next(&ring, &record, NULL);) {
            lost += record.lost;
            if (record.kind != RING_SAMPLE)
                continue;
            assert_int_equal(record.reading.count, ++records + lost);
            ours +=
                record.data_address - (uintptr_t)memory < size && record.data_address % page == 5;
        }
    }
    assert_true(lost > 0 && ours > 0 && ring_head(&ring) > 2 * page);
    munmap(memory, size);
    munmap(pages, 2 * page);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pebs_samples_are_read_wherever_the_ring_wraps),
        cmocka_unit_test(branch_stacks_are_copied_wherever_the_ring_wraps),
        cmocka_unit_test(no_more_branches_are_read_than_the_record_and_the_room_hold),
        cmocka_unit_test(losses_and_throttles_are_told_and_the_rest_is_skipped),
        cmocka_unit_test(a_record_of_impossible_size_empties_the_ring),
        cmocka_unit_test(the_kernels_own_ring_accounts_for_every_fault)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
