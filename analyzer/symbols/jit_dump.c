#include "analyzer/symbols/jit_dump.h"

#include "analyzer/symbols/load_object.h"
#include "common/store/jit_dump_files.h"

enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES, RECORD_CLOSE };
enum { RECORD_HEADER_SIZE = 16, COUNTS_CYCLES = 1 /* a flag of the header */ };

/* perf once put the code this far into a file of its own making, and did not move the lines along.
 * V8 and LLVM still make up for that. */
enum { ELF_HEADER_SIZE = 64 };

struct reading {
    struct jit_table *table;
    GHashTable *waiting_lines;  /* struct cursor, by the address of code that is yet to be loaded */
    uint64_t first_line_offset; /* the least in any code */
};

static uint64_t read_u32(struct cursor *cursor)
{
    return cursor_fixed(cursor, sizeof(uint32_t));
}

static uint64_t read_u64(struct cursor *cursor)
{
    return cursor_fixed(cursor, sizeof(uint64_t));
}

static const char *read_name(struct cursor *cursor)
{
    const uint8_t *end = cursor_left(cursor) ? memchr(cursor->at, 0, cursor_left(cursor)) : NULL;
    const struct cursor name =
        cursor_take(cursor, end ? (uint64_t)(end - cursor->at) + 1 : UINT64_MAX);
    return name.failed ? "" : (const char *)name.at;
}

struct line_entry {
    uint64_t address;
    uint32_t line;
    const char *path;
};

/* `entry` comes as the one before. */
static bool next_line(struct cursor *entries, struct line_entry *entry)
{
    entry->address = read_u64(entries);
    entry->line = (uint32_t)read_u32(entries);
    read_u32(entries); /* a column or a discriminator */
    const char *path = read_name(entries);
    entry->path = strcmp(path, "\xff") == 0 ? entry->path : path;
    return !entries->failed;
}

static void read_lines(struct reading *reading, struct cursor body)
{
    const uint64_t address = read_u64(&body);
    uint64_t count = read_u64(&body);
    struct cursor entries = {body.at, body.at, false};
    const char *last_path = "";
    for (struct line_entry entry = {.path = ""}; count-- && next_line(&body, &entry);) {
        entries.end = body.at;
        reading->first_line_offset = MIN(reading->first_line_offset, entry.address - address);
        if (*entry.path && strcmp(entry.path, last_path) != 0)
            g_hash_table_insert(reading->table->files, (char *)entry.path, NULL);
        last_path = entry.path;
    }
    g_hash_table_insert(reading->waiting_lines, GSIZE_TO_POINTER(address),
                        g_memdup2(&entries, sizeof entries));
}

/* Each of these two takes what follows the IDs of the process and the thread. */
static bool read_load(struct reading *reading, struct cursor body, uint64_t time)
{
    read_u64(&body); /* the same as the next, in every known writer */
    struct jit_code code = {.start = read_u64(&body), .time = time};
    code.size = read_u64(&body);
    read_u64(&body); /* its serial number */
    code.name = read_name(&body);
    if (body.failed)
        return false;
    code.bytes = cursor_left(&body) >= code.size ? body.at : NULL;
    const struct cursor *lines =
        g_hash_table_lookup(reading->waiting_lines, GSIZE_TO_POINTER(code.start));
    code.lines = lines ? *lines : code.lines;
    g_hash_table_remove(reading->waiting_lines, GSIZE_TO_POINTER(code.start));
    jit_table_add(reading->table, &code);
    return true;
}

static bool read_move(struct reading *reading, struct cursor body, uint64_t time)
{
    read_u64(&body);
    const uint64_t from = read_u64(&body), to = read_u64(&body), size = read_u64(&body);
    if (!body.failed)
        jit_table_move(reading->table, from, to, size, time);
    return !body.failed;
}

/* False if they end early, or make no sense. */
static bool read_records(struct reading *reading, struct cursor records,
                         struct jit_dump_reader reader)
{
    const bool has_times = !reading->table->has_other_clock;
    while (cursor_left(&records)) {
        const uint64_t type = read_u32(&records), size = read_u32(&records),
                       time = read_u64(&records);
        /* A writer that maps its file has zeros where it has yet to write. */
        if (!records.failed && (type == RECORD_CLOSE || !(type | size | time)))
            return true;
        struct cursor body = cursor_take(&records, size - RECORD_HEADER_SIZE);
        if (body.failed)
            return false;
        if (type == RECORD_LINES)
            read_lines(reading, body);
        if (type != RECORD_LOAD && type != RECORD_MOVE)
            continue;
        const uint64_t pid = (uint32_t)read_u64(&body);
        if (has_times && time > reader.fork_time && pid != reader.pid)
            continue;
        if (has_times && time > reader.end_time)
            return true;
        if (!(type == RECORD_LOAD ? read_load : read_move)(reading, body, time))
            return false;
    }
    return true;
}

enum jit_dump_state jit_dump_read(GBytes *contents, struct jit_dump_reader reader,
                                  struct jit_table *table)
{
    struct cursor records =
        cursor_over(g_bytes_get_data(contents, NULL), g_bytes_get_size(contents));
    struct cursor header = cursor_take(&records, JIT_DUMP_HEADER_SIZE);
    if (header.failed)
        return JIT_DUMP_CUT_SHORT;
    const uint64_t magic = read_u32(&header), version = read_u32(&header), size = read_u32(&header),
                   machine = read_u32(&header);
    cursor_take(&header, 2 * sizeof(uint64_t)); /* its process, and a time on any clock */
    if (magic != JIT_DUMP_MAGIC || !version ||
        cursor_take(&records, size - JIT_DUMP_HEADER_SIZE).failed)
        return JIT_DUMP_UNREADABLE;
    g_ptr_array_add(table->buffers, g_bytes_ref(contents));
    table->has_other_clock |= read_u64(&header) & COUNTS_CYCLES;
    table->architecture = architecture_numbered(machine);
    table->describer = &jit_dump_describer;
    g_autoptr(GHashTable) waiting_lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct reading reading = {table, waiting_lines, UINT64_MAX};
    const bool is_whole = read_records(&reading, records, reader);
    if (reading.first_line_offset != UINT64_MAX)
        table->line_shift = reading.first_line_offset >= ELF_HEADER_SIZE ? ELF_HEADER_SIZE : 0;
    table->has_gap |= !is_whole;
    return is_whole ? JIT_DUMP_WHOLE : JIT_DUMP_CUT_SHORT;
}

static void add_rows(struct jit_table *table, const struct jit_code *code, GArray *rows)
{
    struct cursor entries = code->lines;
    for (struct line_entry entry = {.path = ""}; next_line(&entries, &entry);) {
        const struct source_file *file = g_hash_table_lookup(table->files, entry.path);
        const struct jit_row row = {entry.address - table->line_shift - code->start,
                                    {file, file && entry.line <= INT32_MAX ? entry.line : 0},
                                    0};
        if (row.offset < code->size)
            g_array_append_val(rows, row);
    }
}

static void add_frames(const struct jit_code *code, const struct jit_row *row, GArray *frames)
{
    const struct jit_row *first = code->rows->len ? (const struct jit_row *)code->rows->data : NULL;
    struct source_frame frame = {.function = {.name = code->name, .is_mangled = true}};
    if (first)
        frame.function.declared = first->place;
    frame.place = row ? row->place : frame.function.declared;
    g_array_append_val(frames, frame);
}

const struct jit_describer jit_dump_describer = {add_rows, add_frames};
