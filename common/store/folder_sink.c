#include "common/store/folder_sink.h"

#include "common/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

int append_block(int fd, enum block_kind kind, struct cursor records)
{
    static uint8_t zeros[BLOCK_UNIT];
    const off_t offset = lseek(fd, 0, SEEK_END);
    const size_t filled = sizeof(struct block_header) + cursor_left(&records),
                 size = (filled + BLOCK_UNIT - 1) / BLOCK_UNIT * BLOCK_UNIT;
    struct block_header header = {BLOCK_MAGIC, kind, (uint32_t)size,
                                  (uint32_t)(offset / BLOCK_UNIT), 0};
    const size_t used = cursor_left(&records);
    header.commit =
        (uint64_t)checksum_extend(block_checksum_start(&header), records.at, used) << 32 | used;
    const struct iovec parts[] = {{&header, sizeof header},
                                  {(void *)records.at, cursor_left(&records)},
                                  {zeros, size - filled}};
    const ssize_t written = writev(fd, parts, COUNT_OF(parts));
    if (written == (ssize_t)size)
        return 0;
    /* Only the write after a short one says what is wrong. */
    const int error = written < 0 || write(fd, zeros, 1) < 0 ? errno : ENOSPC;
    return ftruncate(fd, offset) ? errno : error;
}

static void put(struct block_sink *sink, uint32_t stream, enum block_kind kind,
                struct cursor records)
{
    struct folder_sink *folder = (struct folder_sink *)sink;
    g_autofree char *path = g_strdup_printf("%s/" STREAMS_FOLDER "/%s.%u%s", folder->experiment,
                                            folder->run_name, stream, folder->suffix);
    auto_close const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    int error = fd < 0 ? errno : append_block(fd, kind, records);
    if (!error && kind == BLOCK_PROCESS)
        error = append_block(fd, kind, records);
    folder->error = folder->error ? folder->error : error;
}

struct folder_sink folder_sink_for(const char *experiment, const char *run_name)
{
    return (struct folder_sink){{put}, experiment, run_name, STREAM_SUFFIX, 0};
}
