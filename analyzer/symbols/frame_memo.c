#include "analyzer/symbols/frame_memo.h"

#include "analyzer/symbols/dwarf_lines.h"
#include "common/host/containers.h"

#include <libdeflate.h>

/* Raise it with any change to what debug_info_frames answers, or to the layout below. */
#define READER_REVISION "3"

/* The layout: a checksum of the rest; the reader; the problem; then each address, its producer, its
 * number of frames and their fields. A text is 0 for none, the number of an earlier one from 2 on,
 * or 1 and a string with its terminator. */
enum { NO_TEXT, NEW_TEXT, FIRST_OLD_TEXT };

static char *reader_name(void)
{
    return g_strconcat(PACKAGE_VERSION " " READER_REVISION " ", dwarf_package_version(), NULL);
}

struct reading {
    struct cursor bytes;
    GPtrArray *texts;
    GHashTable *source_files;
};

static const char *read_text(struct reading *reading)
{
    const uint64_t number = cursor_varint(&reading->bytes);
    if (number == NO_TEXT)
        return NULL;
    if (number >= FIRST_OLD_TEXT && number - FIRST_OLD_TEXT < reading->texts->len)
        return reading->texts->pdata[number - FIRST_OLD_TEXT];
    const struct cursor text = cursor_string(&reading->bytes);
    if (number != NEW_TEXT || !cursor_left(&text) || text.end[-1]) {
        cursor_fail(&reading->bytes);
        return NULL;
    }
    g_ptr_array_add(reading->texts, (void *)text.at);
    return (const char *)text.at;
}

static struct source_place read_place(struct reading *reading)
{
    const char *path = read_text(reading), *md5 = read_text(reading);
    return (struct source_place){path ? source_files_intern(reading->source_files, path, md5)
                                      : NULL,
                                 (uint32_t)cursor_varint(&reading->bytes)};
}

static void read_chain(struct frame_memo *memo, struct reading *reading)
{
    const uint64_t address = cursor_varint(&reading->bytes);
    GArray *chain = g_array_new(false, false, sizeof(struct source_frame));
    g_hash_table_insert(memo->chains, GSIZE_TO_POINTER(address), chain);
    g_hash_table_insert(memo->producers, GSIZE_TO_POINTER(address), (char *)read_text(reading));
    for (uint64_t count = cursor_varint(&reading->bytes); count && !reading->bytes.failed;
         count--) {
        struct source_frame frame = {.function.name = read_text(reading)};
        frame.function.is_mangled = cursor_varint(&reading->bytes);
        frame.function.declared = read_place(reading);
        frame.place = read_place(reading);
        g_array_append_val(chain, frame);
    }
    if (!chain->len)
        cursor_fail(&reading->bytes);
}

void frame_memo_init(struct frame_memo *memo, GBytes *saved, GHashTable *source_files)
{
    *memo = (struct frame_memo){
        .chains = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .producers = g_hash_table_new(NULL, NULL),
        .saved = saved};
    if (!saved)
        return;
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_autofree char *reader = reader_name();
    struct reading reading = {cursor_of(saved), texts, source_files};
    const uint64_t checksum = cursor_fixed(&reading.bytes, sizeof(uint32_t));
    if (checksum != libdeflate_crc32(0, reading.bytes.at, cursor_left(&reading.bytes)) ||
        g_strcmp0(read_text(&reading), reader) != 0)
        return;
    const char *problem = read_text(&reading);
    while (cursor_left(&reading.bytes))
        read_chain(memo, &reading);
    if (reading.bytes.failed)
        g_hash_table_remove_all(memo->chains);
    else
        memo->problem = problem;
}

void frame_memo_clear(struct frame_memo *memo)
{
    g_hash_table_unref(memo->chains);
    g_hash_table_unref(memo->producers);
    g_clear_pointer(&memo->saved, g_bytes_unref);
}

const GArray *frame_memo_find(const struct frame_memo *memo, uint64_t address)
{
    return g_hash_table_lookup(memo->chains, GSIZE_TO_POINTER(address));
}

const char *frame_memo_producer(const struct frame_memo *memo, uint64_t address)
{
    return g_hash_table_lookup(memo->producers, GSIZE_TO_POINTER(address));
}

void frame_memo_add(struct frame_memo *memo, uint64_t address, GArray *frames, const char *producer)
{
    g_hash_table_insert(memo->producers, GSIZE_TO_POINTER(address), (char *)producer);
    g_hash_table_insert(memo->chains, GSIZE_TO_POINTER(address), g_array_copy(frames));
    memo->has_grown = true;
}

struct writing {
    GByteArray *bytes;
    GHashTable *numbers; /* of the texts so far */
    const struct frame_memo *memo;
};

static void write_text(struct writing *writing, const char *text)
{
    const guint number = text ? GPOINTER_TO_UINT(g_hash_table_lookup(writing->numbers, text)) : 0;
    append_number(writing->bytes, !text ? NO_TEXT : number ? number : NEW_TEXT);
    if (!text || number)
        return;
    g_hash_table_insert(writing->numbers, (char *)text,
                        GUINT_TO_POINTER(FIRST_OLD_TEXT + g_hash_table_size(writing->numbers)));
    append_string(writing->bytes, text, strlen(text) + 1);
}

static void write_place(struct writing *writing, struct source_place place)
{
    write_text(writing, place.file ? place.file->path : NULL);
    write_text(writing, place.file ? place.file->md5 : NULL);
    append_number(writing->bytes, place.line);
}

static void write_chain(void *address, void *frames, void *context)
{
    struct writing *writing = context;
    const GArray *chain = frames;
    append_number(writing->bytes, GPOINTER_TO_SIZE(address));
    write_text(writing, frame_memo_producer(writing->memo, GPOINTER_TO_SIZE(address)));
    append_number(writing->bytes, chain->len);
    for (guint i = 0; i < chain->len; i++) {
        const struct source_frame *frame = &g_array_index(chain, struct source_frame, i);
        write_text(writing, frame->function.name);
        append_number(writing->bytes, frame->function.is_mangled);
        write_place(writing, frame->function.declared);
        write_place(writing, frame->place);
    }
}

GBytes *frame_memo_save(const struct frame_memo *memo, const char *problem)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *reader = reader_name();
    struct writing writing = {g_byte_array_set_size(g_byte_array_new(), sizeof(uint32_t)), numbers,
                              memo};
    write_text(&writing, reader);
    write_text(&writing, problem);
    g_hash_table_foreach(memo->chains, write_chain, &writing);
    const uint32_t checksum = libdeflate_crc32(0, writing.bytes->data + sizeof checksum,
                                               writing.bytes->len - sizeof checksum);
    memcpy(writing.bytes->data, &checksum, sizeof checksum);
    return g_byte_array_free_to_bytes(writing.bytes);
}
