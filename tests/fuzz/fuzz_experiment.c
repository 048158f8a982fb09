/* An experiment's own files, through the loader and the reports. The input is a manifest, a run's
 * summary, a stream and its companion, with a NUL after each of the first two. The last starts
 * where blocks are numbered anew. So that mutations reach the record parsers, blocks are given
 * right checksums unless the input's length is odd. */
#include "analyzer/cli/commands.h"

#include "common/format/wall_format.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const files[] = {MANIFEST_FILE, RUNS_FOLDER "/run.json",
                                    STREAMS_FOLDER "/run.1" STREAM_SUFFIX,
                                    STREAMS_FOLDER "/run.1" COMPANION_SUFFIX};
enum { FIRST_STREAM = 2 };
static char *folder;

static void remove_folder(void)
{
    for (size_t i = COUNT_OF(files); i--;) {
        g_autofree char *path = g_build_filename(folder, files[i], NULL),
                        *parent = g_path_get_dirname(path);
        unlink(path);
        rmdir(parent);
    }
}

static void mend_checksums(uint8_t *stream, size_t size)
{
    for (size_t at = 0; at + sizeof(struct block_header) <= size; at += BLOCK_UNIT) {
        struct block_header header;
        memcpy(&header, stream + at, sizeof header);
        const uint32_t used = (uint32_t)header.commit;
        if (header.magic != BLOCK_MAGIC || used > size - at - sizeof header)
            continue;
        header.commit = (uint64_t)checksum_extend(block_checksum_start(&header),
                                                  stream + at + sizeof header, used)
                            << 32 |
                        used;
        memcpy(stream + at, &header, sizeof header);
    }
}

static size_t stream_length(const uint8_t *bytes, size_t size)
{
    for (size_t at = BLOCK_UNIT; at + sizeof(struct block_header) <= size; at += BLOCK_UNIT) {
        struct block_header header;
        memcpy(&header, bytes + at, sizeof header);
        if (header.magic == BLOCK_MAGIC && !header.unit)
            return at;
    }
    return size;
}

static void write_files(const uint8_t *data, size_t size)
{
    g_autofree uint8_t *copy = g_memdup2(data, size);
    uint8_t *at = copy, *const end = copy + size;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const bool is_stream = i >= FIRST_STREAM;
        const size_t length = is_stream ? stream_length(at, (size_t)(end - at))
                                        : strnlen((char *)at, (size_t)(end - at));
        if (is_stream && size % 2 == 0)
            mend_checksums(at, length);
        g_autofree char *path = g_build_filename(folder, files[i], NULL),
                        *parent = g_path_get_dirname(path);
        g_mkdir_with_parents(parent, 0700);
        unlink(path); /* GLib would not truncate it */
        g_file_set_contents_full(path, (char *)at, (gssize)length, G_FILE_SET_CONTENTS_NONE, 0600,
                                 NULL);
        at += length + (!is_stream && at + length < end);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct format *const formats[] = {&text_format, &csv_format, &json_format};
    static FILE *nowhere;
    if (!folder) {
        folder = g_dir_make_tmp(NULL, NULL);
        nowhere = stderr = fopen("/dev/null", "w"); /* libFuzzer keeps its own */
        g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
        atexit(remove_folder);
    }
    if (!size)
        return 0;
    write_files(data, size);
    struct catalog *catalog = catalog_open((const char *[]){folder}, 1, NULL, NULL);
    if (!catalog)
        return 0;
    struct analysis *analysis = analysis_new(catalog);
    analysis->printer->out = nowhere;
    analysis->printer->format = formats[size / 2 % COUNT_OF(formats)];
    analysis->policy.time = CORRECTS_TIME;
    enum { LONGEST_PATTERN = 24 }; /* which shares the input's last bytes */
    analysis->own = size % 5 ? NULL
                             : g_strndup((const char *)data + size - MIN(size, LONGEST_PATTERN),
                                         MIN(size, LONGEST_PATTERN));
    analysis->shows_only_own = size % 7 == 0;
    report_default(analysis);
    for (const struct command *command = commands; command->name; command++)
        if (command->kind == COMMAND_REPORT && command->help && !command->argument)
            command_run(command, analysis, NULL, NULL);
    analysis_free(analysis);
    return 0;
}
