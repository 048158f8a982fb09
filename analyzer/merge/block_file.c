#include "analyzer/merge/block_file.h"

#include "common/store/folder_sink.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Just short of eight units, so that a full block has little padding. */
enum { FULL_SIZE = 8 * BLOCK_UNIT - 256 };

struct block_file block_file_create(const char *path, enum block_kind kind)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    const int error = fd < 0 ? errno : 0;
    return (struct block_file){fd, error, kind, g_byte_array_new(), g_byte_array_new()};
}

void block_file_end_block(struct block_file *out)
{
    if (out->records->len && !out->error)
        out->error =
            append_block(out->fd, out->kind, cursor_over(out->records->data, out->records->len));
    g_byte_array_set_size(out->records, 0);
}

bool block_file_make_room(struct block_file *out)
{
    const bool is_full = out->records->len >= FULL_SIZE;
    if (is_full)
        block_file_end_block(out);
    return is_full;
}

void block_file_add(struct block_file *out, uint64_t type)
{
    g_byte_array_append(out->records, &(uint8_t){(uint8_t)type}, 1);
    append_string(out->records, out->payload->data, out->payload->len);
    g_byte_array_set_size(out->payload, 0);
}

bool block_file_close(struct block_file *out, GError **error)
{
    block_file_end_block(out);
    g_byte_array_unref(out->records);
    g_byte_array_unref(out->payload);
    if (out->fd >= 0 && close(out->fd) && !out->error)
        out->error = errno;
    return !out->error || fail(error, FAILURE_INPUT, "%s", g_strerror(out->error));
}
