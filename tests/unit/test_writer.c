/* What the runtime writes, read back by the reader that the commands share. */
#include "collector/writer/process_writer.h"
#include "collector/writer/sample_writer.h"
#include "common/store/stream_index.h"

#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static int file;
static unsigned openings, failing_opening;
static struct stream stream;

static int open_file(void)
{
    return ++openings == failing_opening ? -ENOSPC : file;
}

static void keep_open(int fd)
{
    (void)fd;
}

static void start_stream(unsigned failing)
{
    file = memfd_create("stream", 0);
    openings = 0;
    failing_opening = failing;
    stream = (struct stream){
        .open = open_file, .close = keep_open, .page_size = (size_t)sysconf(_SC_PAGESIZE)};
}

static struct stream_index *read_index(void)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    struct stream_index *index = stream_index_read(path, NULL);
    assert_non_null(index);
    return index;
}

/* Shares a root of random length with the stack before it. The leaf is the sample's number. */
static uint32_t make_stack(uint64_t number, uint64_t *frames)
{
    const uint32_t depth = number % 97 == 1 ? MAX_STACK_DEPTH : (uint32_t)(mix64(number) % 40) + 1;
    for (uint32_t height = 0; height < depth; height++)
        frames[depth - 1 - height] =
            mix64(height + (height > mix64(~number) % 40 ? number << 32 : 0));
    frames[0] = number;
    return depth;
}

static uint64_t check_block(struct block_place place)
{
    static uint64_t stack[MAX_STACK_DEPTH], expected[MAX_STACK_DEPTH];
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    struct cursor records, payload;
    uint64_t count = 0, time = 0, depth = 0;
    assert_true(stream_read_block(file, place, buffer, &records));
    for (uint64_t type = 0; stream_next_record(&records, &type, &payload);) {
        if (type != RECORD_SAMPLE)
            continue;
        cursor_varint(&payload); /* the flags */
        cursor_varint(&payload); /* the metric */
        time += cursor_difference(&payload);
        const uint64_t kept = cursor_varint(&payload);
        assert_true(kept <= depth);
        depth = kept + cursor_varint(&payload);
        assert_int_equal(depth, make_stack(time, expected));
        for (uint64_t i = kept; i < depth; i++)
            stack[i] = (i ? stack[i - 1] : 0) + cursor_difference(&payload);
        for (uint64_t i = 0; i < depth; i++)
            assert_int_equal(stack[i], expected[depth - 1 - i]);
        count++;
    }
    return count;
}

/* With 0, nothing fails. */
static void every_accepted_sample_is_read_back_whichever_growth_fails(void **state)
{
    (void)state;
    enum { SAMPLES = 1500 };
    static uint64_t frames[MAX_STACK_DEPTH];
    for (unsigned failing = 0; failing < 6; failing++) {
        g_autofree struct sample_writer *writer = g_new0(struct sample_writer, 1);
        start_stream(failing);
        writer->stream = &stream;
        uint64_t accepted = 0, found = 0;
        for (uint64_t number = 0; number < SAMPLES; number++)
            accepted += write_sample(writer, &(struct sample){.time = number, .weight = 1}, frames,
                                     make_stack(number, frames));
        g_autoptr(stream_index) index = read_index();
        for (guint i = 0; i < index->blocks->len; i++)
            found += check_block(g_array_index(index->blocks, struct block_place, i));
        assert_int_equal(found, accepted);
        assert_int_equal(accepted == SAMPLES, !failing);
        assert_int_equal(index->damaged_blocks, 0);
        chain_release(&writer->chain, &stream);
        close(file);
    }
}

static void process_records_survive_the_loss_of_any_block(void **state)
{
    (void)state;
    enum { MAPPINGS = 300 };
    static struct process_writer writer = {.stream = &stream};
    start_stream(0);
    assert_true(write_start(
        &writer, &(struct process_start){.pid = 42, .command = "a\0b c", .command_size = 6}));
    for (uint64_t id = 1; id <= MAPPINGS; id++)
        assert_true(write_mapping(&writer, &(struct mapping_facts){.id = id,
                                                                   .start = id << 12,
                                                                   .end = id << 13,
                                                                   .path = "/some/library.so"}));
    for (off_t offset = 0; offset < (off_t)stream.size; offset += BLOCK_UNIT) {
        uint8_t saved[BLOCK_UNIT];
        assert_int_equal(pread(file, saved, sizeof saved, offset), sizeof saved);
        assert_int_equal(pwrite(file, (uint8_t[BLOCK_UNIT]){0}, sizeof saved, offset),
                         sizeof saved);
        g_autoptr(stream_index) index = read_index();
        assert_true(index->pid == 42 && index->mappings->len == MAPPINGS &&
                    index->damaged_blocks == 1);
        assert_string_equal(index->command[1], "b c");
        assert_int_equal(pwrite(file, saved, sizeof saved, offset), sizeof saved);
    }
    close(file);
}

static atomic_bool is_growing;

static void *keep_growing(void *chain)
{
    while (is_growing) {
        if (stream.size > 1 << 20)
            stream.size = 0;
        chain_grow(chain, &stream, BLOCK_PROCESS, 0);
    }
    return NULL;
}

static void a_child_can_release_a_chain_that_was_growing(void **state)
{
    (void)state;
    struct chain chain = {0};
    pthread_t thread;
    start_stream(0);
    is_growing = true;
    assert_int_equal(pthread_create(&thread, NULL, keep_growing, &chain), 0);
    int status = 0;
    for (int i = 0; i < 300 && !status; i++) {
        const pid_t child = fork();
        if (child == 0) {
            signal(SIGSEGV, SIG_DFL);
            chain_release(&chain, &stream);
            _exit(0);
        }
        waitpid(child, &status, 0);
    }
    is_growing = false;
    pthread_join(thread, NULL);
    close(file);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_accepted_sample_is_read_back_whichever_growth_fails),
        cmocka_unit_test(process_records_survive_the_loss_of_any_block),
        cmocka_unit_test(a_child_can_release_a_chain_that_was_growing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
