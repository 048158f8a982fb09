#include "analyzer/merge/block_file.h"

#include "common/store/stream_builder.h"

#include <errno.h>

/* Just short of eight units, so that a full block has little padding. */
enum { FULL_SIZE = 8 * BLOCK_UNIT - 256 };

struct block_file block_file_create(const char *path, enum block_kind kind)
{
    FILE *file = fopen(path, "wxe");
    const int error = file ? 0 : errno;
    return (struct block_file){file, error, 0, kind, g_byte_array_new()};
}

bool block_file_is_full(const struct block_file *out)
{
    return out->records->len >= FULL_SIZE;
}

static void put(struct block_file *out, const void *bytes, size_t size)
{
    if (!out->error && fwrite(bytes, 1, size, out->file) != size)
        out->error = errno;
    out->size += size;
}

void block_file_end_block(struct block_file *out)
{
    static const uint8_t zeros[BLOCK_UNIT];
    const uint32_t used = out->records->len, filled = (uint32_t)sizeof(struct block_header) + used;
    if (!used)
        return;
    const uint32_t size = (filled + BLOCK_UNIT - 1) / BLOCK_UNIT * BLOCK_UNIT;
    const struct block_header header =
        block_header_for(out->kind, cursor_over(out->records->data, used), size, out->size);
    put(out, &header, sizeof header);
    put(out, out->records->data, used);
    put(out, zeros, size - filled);
    g_byte_array_set_size(out->records, 0);
}

void block_file_add(struct block_file *out, uint64_t type, GByteArray *payload)
{
    g_byte_array_append(out->records, &(uint8_t){(uint8_t)type}, 1);
    append_string(out->records, payload->data, payload->len);
    g_byte_array_set_size(payload, 0);
}

bool block_file_close(struct block_file *out, GError **error)
{
    block_file_end_block(out);
    g_byte_array_unref(out->records);
    if (out->file && fclose(out->file) && !out->error)
        out->error = errno;
    return !out->error || fail(error, FAILURE_INPUT, "%s", g_strerror(out->error));
}

void append_number(GByteArray *payload, uint64_t number)
{
    uint8_t bytes[MAX_VARINT_SIZE];
    g_byte_array_append(payload, bytes, (guint)(put_varint(bytes, number) - bytes));
}

void append_string(GByteArray *payload, const void *bytes, size_t size)
{
    append_number(payload, size);
    if (size)
        g_byte_array_append(payload, bytes, (guint)size);
}
