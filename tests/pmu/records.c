#include "tests/pmu/records.h"

#if defined(__x86_64__)
#include "common/elf/elf_file.h"
#include "tests/e2e/stopped_child.h"

#include <sys/mman.h>
#include <unistd.h>

enum { RECORD_ATTR = 64, RECORD_FEATURE = 80, FEATURE_ARCH = 6, FEATURE_CPUID = 9, TEXT_SIZE = 64 };

static GByteArray *begin(void)
{
    return g_byte_array_set_size(g_byte_array_new(), sizeof(struct perf_event_header));
}

static void add(GByteArray *bytes, const void *data, size_t size)
{
    g_byte_array_append(bytes, data, (guint)size);
}

static void add_word(GByteArray *bytes, uint64_t word)
{
    add(bytes, &word, sizeof word);
}

static GByteArray *end(GByteArray *bytes, uint32_t type, uint16_t misc)
{
    add(bytes, &(uint64_t){0}, -(size_t)bytes->len % sizeof(uint64_t));
    memcpy(bytes->data, &(struct perf_event_header){type, misc, (uint16_t)bytes->len},
           sizeof(struct perf_event_header));
    return bytes;
}

static void put(FILE *file, GByteArray *bytes)
{
    fwrite(bytes->data, 1, bytes->len, file);
    g_byte_array_unref(bytes);
}

static void add_stack(GByteArray *bytes, const struct record *record)
{
    static uint8_t copy[LARGEST_COPY];
    const struct user_regs_struct *r = &record->registers;
    const uint64_t words[] = {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi,
                              r->rbp, r->rsp, r->rip, r->r8,  r->r9,  r->r10,
                              r->r11, r->r12, r->r13, r->r14, r->r15};
    const size_t size = child_read(record->tid, r->rsp, copy, sizeof copy) / 8 * 8;
    add_word(bytes, PERF_SAMPLE_REGS_ABI_64);
    add(bytes, words, sizeof words);
    add_word(bytes, size);
    add(bytes, copy, size);
    add_word(bytes, size);
}

static GByteArray *sample_of(const struct perf_event_attr *attr, const struct record *record)
{
    const uint64_t task = (uint64_t)record->tid << 32 | (uint64_t)record->tid;
    const uint64_t leading[][2] = {{PERF_SAMPLE_IDENTIFIER, record->id},
                                   {PERF_SAMPLE_IP, record->pc},
                                   {PERF_SAMPLE_TID, task},
                                   {PERF_SAMPLE_TIME, record->time},
                                   {PERF_SAMPLE_ADDR, record->data_address},
                                   /* One each, or collect would hand the period on to the next. */
                                   {PERF_SAMPLE_STREAM_ID, record->period},
                                   {PERF_SAMPLE_PERIOD, record->period},
                                   {PERF_SAMPLE_READ, record->count},
                                   {PERF_SAMPLE_READ, record->count},
                                   {PERF_SAMPLE_READ, record->count}};
    GByteArray *bytes = begin();
    for (size_t i = 0; i < G_N_ELEMENTS(leading); i++)
        if (attr->sample_type & leading[i][0])
            add_word(bytes, leading[i][1]);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        add_word(bytes, record->chain_length + (record->chain_length > 0));
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN && record->chain_length) {
        add_word(bytes, (uint64_t)PERF_CONTEXT_USER);
        add(bytes, record->chain, record->chain_length * sizeof *record->chain);
    }
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        add_word(bytes, 0);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        add_stack(bytes, record);
    if (attr->sample_type & PERF_SAMPLE_WEIGHT)
        add_word(bytes, record->latency);
    if (attr->sample_type & PERF_SAMPLE_DATA_SRC)
        add_word(bytes, record->data_source);
    return end(bytes, PERF_RECORD_SAMPLE, record->misc);
}

static void put_feature(FILE *file, uint64_t feature, const char *value)
{
    char text[TEXT_SIZE] = "";
    GByteArray *bytes = begin();
    g_strlcpy(text, value, sizeof text);
    add_word(bytes, feature);
    add(bytes, &(uint32_t){sizeof text}, sizeof(uint32_t));
    add(bytes, text, sizeof text);
    put(file, end(bytes, RECORD_FEATURE, 0));
}

static void put_mappings(FILE *file, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid), *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", 0);
    for (char **line = lines; *line && **line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", 6);
        char *rest;
        const uint64_t start = strtoull(fields[0], &rest, 16);
        g_autoptr(elf_file) mapped =
            fields[1][2] == 'x' ? elf_file_open(g_strstrip(fields[5])) : NULL;
        if (!mapped)
            continue;
        uint8_t build_id[24] = {0}; /* its size, three bytes of nothing, and itself */
        build_id[0] = (uint8_t)bytes_of_hex(mapped->build_id, build_id + 4, sizeof build_id - 4);
        GByteArray *bytes = begin();
        add_word(bytes, (uint64_t)pid << 32 | (uint64_t)pid);
        add_word(bytes, start);
        add_word(bytes, strtoull(rest + 1, NULL, 16) - start);
        add_word(bytes, strtoull(fields[2], NULL, 16));
        add(bytes, build_id, sizeof build_id);
        add_word(bytes, PROT_READ | PROT_EXEC | (uint64_t)MAP_PRIVATE << 32);
        add(bytes, fields[5], strlen(fields[5]) + 1);
        put(file,
            end(bytes, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID));
    }
}

FILE *perf_data_create(const char *path, const struct perf_event_attr *attr, pid_t pid)
{
    static const char header[16] = "PERFILE2\20";
    FILE *file = fopen(path, "we");
    if (!file)
        err(2, "cannot write %s", path);
    fwrite(header, 1, sizeof header, file);
    GByteArray *bytes = begin();
    add(bytes, attr, sizeof *attr);
    add_word(bytes, 1);
    put(file, end(bytes, RECORD_ATTR, 0));
    put_feature(file, FEATURE_ARCH, "x86_64");
    put_feature(file, FEATURE_CPUID, "GenuineIntel,6,106,6");
    put_mappings(file, pid);
    return file;
}

void perf_data_add(FILE *file, const struct perf_event_attr *attr, const struct record *record)
{
    put(file, sample_of(attr, record));
}

void ring_add(int fd, size_t size, const struct perf_event_attr *attr, const struct record *record)
{
    const size_t page = (size_t)getpagesize();
    g_autoptr(GByteArray) bytes = sample_of(attr, record);
    uint8_t *ring = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    volatile struct perf_event_mmap_page *header = (void *)ring;
    while (header->data_head + bytes->len - header->data_tail > size)
        g_usleep(100);
    for (guint i = 0; i < bytes->len; i++)
        ring[page + (header->data_head + i) % size] = bytes->data[i];
    __atomic_add_fetch(&header->data_head, bytes->len, __ATOMIC_RELEASE);
    munmap(ring, page + size);
}
#endif
