#include "common/store/jit_dump_files.h"

#include "common/format/jit_dump_format.h"
#include "common/host/files.h"
#include "common/store/archive.h"

#include <inttypes.h>
#include <unistd.h>

enum { SLACK_SECONDS = 60 };

static char *archived_path(const char *experiment, const struct recorded_dump *dump)
{
    g_autofree char *facts =
        g_strdup_printf("%" PRIu64 " %" PRIu64 " %s", dump->time, dump->inode, dump->path);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
    return archive_path(experiment, "dumps", digest);
}

/* -1 if there is no file. */
static off_t size_of(int fd)
{
    return lseek(fd, 0, SEEK_END);
}

/* Process IDs are reused, and in a container every run may have the same. */
static bool is_of_later_process(int fd, const char *experiment, const struct stream_index *stream,
                                const struct recorded_dump *dump)
{
    struct {
        uint32_t magic, version, size, machine, padding, pid;
        uint64_t time, flags, first_type_and_size, first_time;
    } start;
    if (pread(fd, &start, sizeof start, 0) != sizeof start)
        return false;
    if (!(dump->flags & JIT_DUMP_HAS_OTHER_CLOCK) && !start.flags &&
        start.size == JIT_DUMP_HEADER_SIZE)
        return stream->has_ended && start.first_time > stream->end_time;
    const bool is_imported = strcmp(stream->file, stream->path) != 0;
    struct stat file, samples;
    return fstat(fd, &file) || stat(is_imported ? experiment : stream->path, &samples) ||
           file.st_mtime > samples.st_mtime + SLACK_SECONDS;
}

static int open_original_dump(const char *experiment, const struct stream_index *stream,
                              const struct recorded_dump *dump)
{
    g_autofree char *folder = g_path_get_dirname(experiment);
    g_autofree char *in_root = g_strdup_printf("/proc/%" PRIu64 "/root%s", stream->pid, dump->path),
                    *beside = g_build_filename(folder, chars_base_name(dump->path), NULL);
    const bool is_imported = strcmp(stream->file, stream->path) != 0;
    const char *const paths[] = {in_root, dump->path, is_imported ? beside : ""};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const int fd = open_regular(paths[i], NULL);
        if (fd >= 0 && !is_of_later_process(fd, experiment, stream, dump))
            return fd;
        close_descriptor(&fd);
    }
    return -1;
}

/* Whether the second file has grown from the first, as far as their headers tell. */
static bool continues(int earlier, int later)
{
    uint8_t a[JIT_DUMP_HEADER_SIZE], b[JIT_DUMP_HEADER_SIZE];
    const ssize_t size = pread(earlier, a, sizeof a, 0);
    return size_of(later) > size_of(earlier) &&
           (size <= 0 || (pread(later, b, sizeof b, 0) >= size && memcmp(a, b, (size_t)size) == 0));
}

int jit_dump_open(const char *experiment, const struct stream_index *stream,
                  const struct recorded_dump *dump)
{
    g_autofree char *path = archived_path(experiment, dump);
    const int archived = open_regular(path, NULL),
              original = open_original_dump(experiment, stream, dump);
    const bool takes_original = continues(archived, original);
    close_descriptor(takes_original ? &archived : &original);
    return takes_original ? original : archived;
}

/* The path is the program's or the experiment's word, and may lead to any file of ours. */
static bool has_magic(int fd)
{
    uint32_t magic;
    return pread(fd, &magic, sizeof magic, 0) == sizeof magic && magic == JIT_DUMP_MAGIC;
}

bool jit_dumps_archive(const char *experiment, const struct stream_index *stream,
                       const char *target, GError **error)
{
    /* Where the runtime has recorded the code itself, a dump adds nothing. */
    for (guint i = 0; i < stream->jit_dumps->len && !stream->side_blocks[BLOCK_CODE]; i++) {
        const struct recorded_dump *dump =
            &g_array_index(stream->jit_dumps, struct recorded_dump, i);
        g_autofree char *path = archived_path(target, dump);
        auto_close const int from = jit_dump_open(experiment, stream, dump);
        auto_close const int former = open_regular(path, NULL);
        if (has_magic(from) && continues(former, from) && !archive_store(path, from, error))
            return false;
    }
    return true;
}
