/* What GLib's containers lack: cursors and variable-length integers for its bytes, and sets of
 * structures. */
#pragma once

#include "common/base/bytes.h"

#include <glib.h>

static inline struct cursor cursor_of(GBytes *bytes)
{
    return cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* These two write what cursor_varint and cursor_string read. */
static inline void append_number(GByteArray *out, uint64_t number)
{
    uint8_t bytes[MAX_VARINT_SIZE];
    g_byte_array_append(out, bytes, (guint)(put_varint(bytes, number) - bytes));
}

static inline void append_string(GByteArray *out, const void *bytes, size_t size)
{
    append_number(out, size);
    if (size)
        g_byte_array_append(out, bytes, (guint)size);
}

/* The member of the set that equals `element`. If there is none, it adds a copy. */
static inline void *set_intern(GHashTable *set, const void *element, size_t size)
{
    void *member = g_hash_table_lookup(set, element);
    if (!member)
        g_hash_table_add(set, member = g_memdup2(element, size));
    return member;
}
