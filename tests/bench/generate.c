/* Writes a large experiment with the runtime's own writer, faster than it could be recorded.
 *
 *     generate OUT.er SAMPLES STACKS [deep|wide]
 *
 * The samples visit the stacks in a scattered order, each as often as any other. Deep stacks have
 * 23 frames and fork four ways at a time, so there are 4 nodes for 3 stacks. Wide ones differ only
 * in their leaf. The code is "generated", and named by an archived map. */
#include "collector/writer/process_writer.h"
#include "collector/writer/sample_writer.h"
#include "common/store/archive.h"
#include "common/store/manifest.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_NAME "generated"
#define STREAM_NAME RUN_NAME ".1" STREAM_SUFFIX

enum {
    CODE_START = 0x400000,
    FUNCTION_SIZE = 1024,
    SHARED_FRAMES = 9,
    FORKS = 14,
    DEPTH = SHARED_FRAMES + FORKS,
    MOST_STACKS = 1 << 2 * FORKS,
    PERIOD_NS = 1000000,
};

/* A prime above MOST_STACKS, so that stepping by it reaches every stack. */
#define STRIDE UINT64_C(2654435761)

static int stream_fd;

static int open_stream(void)
{
    return stream_fd;
}

static void keep_stream_open(int fd)
{
    (void)fd;
}

static uint64_t inside_function(uint64_t number)
{
    return CODE_START + number * FUNCTION_SIZE + FUNCTION_SIZE / 2;
}

/* Innermost first. Returns the depth. */
static uint32_t make_stack(uint64_t stack, bool is_wide, uint64_t frames[DEPTH])
{
    uint32_t depth = 0;
    if (is_wide)
        frames[depth++] = inside_function(SHARED_FRAMES) + stack;
    for (; !is_wide && depth < FORKS; depth++)
        frames[depth] = inside_function(SHARED_FRAMES + 4 * depth + (stack >> 2 * depth & 3));
    for (uint64_t function = SHARED_FRAMES; function--;)
        frames[depth++] = inside_function(function);
    return depth;
}

static bool write_names(const char *folder, uint64_t functions)
{
    GString *map = g_string_new(NULL);
    for (uint64_t i = 0; i < functions; i++)
        g_string_append_printf(map, "%" PRIx64 " %x function_%" PRIu64 "\n",
                               CODE_START + i * FUNCTION_SIZE, FUNCTION_SIZE, i);
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(map);
    g_autofree char *path = archive_path(folder, "maps", STREAM_NAME);
    return archive_store_bytes(path, bytes, NULL);
}

static bool write_stream(uint64_t samples, uint64_t stacks, bool is_wide, uint64_t functions)
{
    static struct stream stream = {.open = open_stream, .close = keep_stream_open};
    static struct process_writer process = {.stream = &stream};
    static struct sample_writer writer = {.stream = &stream};
    stream.page_size = (size_t)getpagesize();
    const struct mapping_facts code = {.kind = MAPPING_ANONYMOUS,
                                       .start = CODE_START,
                                       .end = CODE_START + functions * FUNCTION_SIZE,
                                       .path = ""};
    bool is_written = write_start(&process, &(struct process_start){.process = 1, .pid = 1}) &&
                      write_mapping(&process, &code) &&
                      write_thread(&writer, &(struct thread_identity){1, 1, RUN_NAME});
    for (uint64_t i = 0, stack = 0; i < samples && is_written; i++) {
        uint64_t frames[DEPTH];
        const uint32_t depth = make_stack(stack, is_wide, frames);
        is_written = write_sample(
            &writer, &(struct sample){.time = i * PERIOD_NS, .weight = PERIOD_NS}, frames, depth);
        stack = (stack + STRIDE) % stacks;
    }
    return is_written && write_end(&process, END_EXIT, samples * PERIOD_NS, samples * PERIOD_NS);
}

static bool generate(const char *folder, uint64_t samples, uint64_t stacks, bool is_wide)
{
    g_autofree char *streams = g_build_filename(folder, STREAMS_FOLDER, NULL);
    g_autofree char *runs = g_build_filename(folder, RUNS_FOLDER, NULL);
    g_autofree char *path = g_build_filename(streams, STREAM_NAME, NULL);
    const struct manifest manifest = {
        .command = (char *[]){RUN_NAME, NULL},
        .architecture = "any",
        .metric_count = 1,
        .metrics = {{"user", true, CAUSE_TIME, PRECISION_SKID, PERIOD_NS, false}}};
    const struct run_summary summary = {.elapsed = samples * PERIOD_NS,
                                        .user_time = samples * PERIOD_NS};
    const uint64_t functions = SHARED_FRAMES + 4 * FORKS + (is_wide ? stacks / FUNCTION_SIZE : 0);
    return mkdir(folder, 0777) == 0 && mkdir(streams, 0777) == 0 && mkdir(runs, 0777) == 0 &&
           (stream_fd = open(path, O_RDWR | O_CREAT, 0666)) >= 0 &&
           manifest_write(&manifest, folder, NULL) && write_names(folder, functions) &&
           write_stream(samples, stacks, is_wide, functions) &&
           run_summary_write(&summary, folder, RUN_NAME, NULL);
}

int main(int count, char *words[])
{
    guint64 samples, stacks;
    const bool is_wide = count == 5 && strcmp(words[4], "wide") == 0;
    if ((count != 4 && !is_wide && (count != 5 || strcmp(words[4], "deep") != 0)) ||
        !g_ascii_string_to_unsigned(words[2], 10, 1, UINT32_MAX, &samples, NULL) ||
        !g_ascii_string_to_unsigned(words[3], 10, 1, MOST_STACKS, &stacks, NULL)) {
        fputs("usage: generate OUT.er SAMPLES STACKS [deep|wide]\n", stderr);
        return 2;
    }
    if (generate(words[1], samples, stacks, is_wide))
        return 0;
    perror(words[1]);
    return 1;
}
