#include "common/store/stream_index.h"

#include "common/base/bisect.h"
#include "common/elf/elf_file.h"
#include "common/format/jit_dump_format.h"
#include "common/format/wall_format.h"
#include "common/host/files.h"

#include <errno.h>
#include <unistd.h>

enum { UNITS_PER_READ = 16 };

static bool read_block_once(int fd, struct block_place place, GByteArray *buffer,
                            struct cursor *records)
{
    struct block_header header;
    g_byte_array_set_size(buffer, place.size);
    const ssize_t size = pread(fd, buffer->data, place.size, (off_t)place.offset);
    if (size < (ssize_t)sizeof header)
        return false;
    memcpy(&header, buffer->data, sizeof header);
    struct cursor rest = cursor_over(buffer->data + sizeof header, (size_t)size - sizeof header);
    *records = cursor_take(&rest, (uint32_t)header.commit);
    return !records->failed &&
           (place.is_trusted || checksum_extend(block_checksum_start(&header), records->at,
                                                cursor_left(records)) == header.commit >> 32);
}

bool stream_read_block(int fd, struct block_place place, GByteArray *buffer, struct cursor *records)
{
    /* A copy taken while the program appends can be torn. */
    for (int tries = 0; tries < 3; tries++)
        if (read_block_once(fd, place, buffer, records))
            return true;
    return false;
}

static char *read_text(struct cursor *cursor)
{
    const struct cursor text = cursor_string(cursor);
    return cursor_left(&text) ? g_strndup((const char *)text.at, cursor_left(&text)) : g_strdup("");
}

static void read_start(struct stream_index *index, struct cursor *payload)
{
    index->start_time = cursor_varint(payload);
    index->process = cursor_varint(payload);
    index->pid = cursor_varint(payload);
    index->parent_pid = cursor_varint(payload);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    struct cursor command = cursor_string(payload);
    for (const uint8_t *end;
         cursor_left(&command) && (end = memchr(command.at, 0, cursor_left(&command)));
         command.at = end + 1)
        g_strv_builder_add(words, (const char *)command.at);
    g_strfreev(index->command);
    index->command = g_strv_builder_end(words);
    index->has_start = !payload->failed;
}

static void read_title(struct stream_index *index, struct cursor *payload)
{
    cursor_varint(payload);                                  /* the time */
    g_autofree char *title = g_strchomp(read_text(payload)); /* some pad it with spaces */
    g_free(index->title);
    index->title = *title ? g_steal_pointer(&title) : NULL;
}

static void clear_mapping(void *element)
{
    struct mapping *mapping = element;
    g_free(mapping->file.path);
    g_free(mapping->file.build_id);
}

static void read_mapping(struct stream_index *index, struct cursor *payload)
{
    struct mapping mapping = {0};
    mapping.time = cursor_varint(payload);
    mapping.id = cursor_varint(payload);
    const uint64_t kind = cursor_varint(payload);
    mapping.is_by_offset = kind == MAPPING_ELF_PART;
    mapping.file.kind = mapping.is_by_offset   ? MAPPING_ELF
                        : kind < MAPPING_KINDS ? (enum mapping_kind)kind
                                               : MAPPING_FILE;
    mapping.start = cursor_varint(payload);
    mapping.end = mapping.start + cursor_varint(payload);
    mapping.bias = cursor_varint(payload);
    mapping.file.size = cursor_varint(payload);
    mapping.file.modified = cursor_varint(payload);
    const struct cursor id = cursor_string(payload);
    mapping.file.build_id = hex_of(id.at, MIN(cursor_left(&id), MAX_BUILD_ID_SIZE));
    mapping.file.path = read_text(payload);
    if (cursor_left(payload)) {
        const struct cursor shared = cursor_string(payload);
        if (cursor_left(&shared) >= sizeof mapping.shared)
            memcpy(&mapping.shared, shared.at, sizeof mapping.shared);
    }
    if (payload->failed || mapping.end <= mapping.start)
        clear_mapping(&mapping);
    else
        g_array_append_val(index->mappings, mapping);
}

static void read_end(struct stream_index *index, struct cursor *payload, uint64_t file_size)
{
    index->end_time = cursor_varint(payload);
    const uint64_t reason = cursor_varint(payload);
    index->end_reason = reason <= END_RESUMED ? (enum end_reason)reason : END_EXIT;
    index->has_ended = index->end_reason != END_RESUMED;
    index->cpu_time = cursor_varint(payload);
    /* A merged stream starts by saying so, and its end records have the original's size. */
    index->is_cut_short |= cursor_varint(payload) > file_size && !index->bases;
}

static void read_rank(struct stream_index *index, struct cursor *payload)
{
    const uint64_t rank = cursor_varint(payload), count = cursor_varint(payload);
    if (rank < count && count <= INT32_MAX) {
        index->rank = (uint32_t)rank;
        index->rank_count = (uint32_t)count;
    }
}

static void read_merged(struct stream_index *index, struct cursor *payload)
{
    index->damaged_blocks += (uint32_t)cursor_varint(payload);
    index->is_cut_short |= cursor_varint(payload) != 0;
    if (!index->bases)
        index->bases = g_array_new(false, false, sizeof(struct object_base));
    for (struct cursor pairs = cursor_string(payload); cursor_left(&pairs);) {
        struct object_base base = {.object = cursor_varint(&pairs)};
        base.base = cursor_varint(&pairs);
        g_array_append_val(index->bases, base);
    }
}

static void read_note(struct stream_index *index, struct cursor *payload)
{
    const uint64_t note = cursor_varint(payload), error = cursor_varint(payload);
    if (note < NOTE_KINDS)
        index->notes[note] = (error & INT32_MAX) + 1;
}

static void read_killed_child(struct stream_index *index, struct cursor *payload)
{
    struct killed_child child = {.pid = cursor_varint(payload)};
    child.signal_number = cursor_varint(payload);
    child.time = cursor_left(payload) ? cursor_varint(payload) : 0;
    g_array_append_val(index->killed_children, child);
}

static void read_language_fact(struct stream_index *index, struct cursor *payload)
{
    const uint64_t language = cursor_varint(payload);
    const struct cursor fact = cursor_string(payload);
    if (payload->failed || language == LANGUAGE_NONE || language >= LANGUAGES)
        return;
    GPtrArray **facts = &index->language_facts[language];
    *facts = *facts ? *facts : g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    if (cursor_left(&fact))
        g_ptr_array_add(*facts, g_bytes_new(fact.at, cursor_left(&fact)));
}

static void clear_dump(void *element)
{
    g_free(((struct recorded_dump *)element)->path);
}

static void read_jit_dump(struct stream_index *index, struct cursor *payload)
{
    struct recorded_dump dump = {.time = cursor_varint(payload)};
    dump.inode = cursor_varint(payload);
    dump.flags = cursor_varint(payload);
    dump.path = read_text(payload);
    /* The archive will copy it, so a stream must not name just any file. */
    if (is_jit_dump_path(dump.path) && index->jit_dumps->len < MAX_JIT_DUMPS)
        g_array_append_val(index->jit_dumps, dump);
    else
        clear_dump(&dump);
}

static void clear_remark(void *element)
{
    g_free(((struct remark *)element)->text);
}

static void read_remark(GArray *remarks, struct cursor *payload)
{
    struct remark remark = {.number = cursor_varint(payload)};
    remark.text = read_text(payload);
    g_array_append_val(remarks, remark);
}

static int compare_serials(const void *a, const void *b)
{
    const uint64_t x = ((const struct process_record *)a)->serial;
    const uint64_t y = ((const struct process_record *)b)->serial;
    return (x > y) - (x < y);
}

/* Whether the stream itself has that code at that place, and never any other. */
static bool absorb_mapping(GArray *mappings, guint own_count, const struct mapping *added)
{
    struct mapping *same = NULL;
    for (guint i = 0; i < own_count; i++) {
        struct mapping *own = &g_array_index(mappings, struct mapping, i);
        if (own->start >= added->end || own->end <= added->start)
            continue;
        if (own->file.kind != added->file.kind || own->bias != added->bias ||
            (own->file.kind == MAPPING_ANONYMOUS
                 ? own->start > added->start || own->end < added->end
                 : strcmp(own->file.build_id, added->file.build_id) != 0))
            return false;
        same = own;
    }
    if (same)
        same->was_sampled = true;
    return same;
}

/* An address that has only ever had one mapping is much quicker to look up. */
static void drop_repeated_mappings(GArray *mappings)
{
    const guint own_count = COUNT_LEADING(
        mappings->len, i, g_array_index(mappings, struct mapping, i).id < FIRST_COMPANION_MAPPING);
    for (guint i = mappings->len; i-- > own_count;)
        if (absorb_mapping(mappings, own_count, &g_array_index(mappings, struct mapping, i)))
            g_array_remove_index(mappings, i);
}

static void interpret(struct stream_index *index, GArray *records, uint64_t file_size)
{
    g_autoptr(GHashTable) sampled = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < records->len; i++) {
        const struct process_record *record = &g_array_index(records, struct process_record, i);
        struct cursor payload =
            cursor_over(g_bytes_get_data(record->payload, NULL), g_bytes_get_size(record->payload));
        if (record->type == RECORD_START)
            read_start(index, &payload);
        else if (record->type == RECORD_MAPPING)
            read_mapping(index, &payload);
        else if (record->type == RECORD_SAMPLED)
            g_hash_table_add(sampled, GSIZE_TO_POINTER(cursor_varint(&payload)));
        else if (record->type == RECORD_END)
            read_end(index, &payload, file_size);
        else if (record->type == RECORD_NOTE)
            read_note(index, &payload);
        else if (record->type == RECORD_UNPROFILED)
            read_remark(index->unprofiled, &payload);
        else if (record->type == RECORD_PHASE)
            read_remark(index->phases, &payload);
        else if (record->type == RECORD_CHILD_KILLED)
            read_killed_child(index, &payload);
        else if (record->type == RECORD_LANGUAGE_FACT)
            read_language_fact(index, &payload);
        else if (record->type == RECORD_RANK)
            read_rank(index, &payload);
        else if (record->type == RECORD_JIT_DUMP)
            read_jit_dump(index, &payload);
        else if (record->type == RECORD_TITLE)
            read_title(index, &payload);
        else if (record->type == RECORD_MERGED)
            read_merged(index, &payload);
        else
            g_array_append_val(index->other_records,
                               ((struct process_record){record->serial, record->type,
                                                        g_bytes_ref(record->payload)}));
    }
    for (guint i = 0; i < index->mappings->len; i++) {
        struct mapping *mapping = &g_array_index(index->mappings, struct mapping, i);
        mapping->was_sampled = g_hash_table_contains(sampled, GSIZE_TO_POINTER(mapping->id));
    }
    drop_repeated_mappings(index->mappings);
}

static void clear_record(void *element)
{
    g_bytes_unref(((struct process_record *)element)->payload);
}

static bool gather_process_records(int fd, struct block_place place, GArray *gathered)
{
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    struct cursor records, payload;
    if (!stream_read_block(fd, place, buffer, &records))
        return false;
    for (uint64_t type; stream_next_record(&records, &type, &payload);) {
        struct process_record record = {cursor_varint(&payload), type, NULL};
        record.payload = g_bytes_new(payload.at, cursor_left(&payload));
        g_array_append_val(gathered, record);
    }
    return true;
}

static bool starts_block(const struct block_header *header, uint64_t offset)
{
    return header->magic == BLOCK_MAGIC && header->unit == (uint32_t)(offset / BLOCK_UNIT) &&
           header->size && header->size % BLOCK_UNIT == 0 && header->size <= MAX_BLOCK_SIZE;
}

/* Looks at every unit, so that a damaged size cannot hide the blocks after it. */
static void find_blocks(int fd, struct stream_index *index, GArray *found)
{
    uint8_t units[UNITS_PER_READ * BLOCK_UNIT];
    uint64_t offset = 0, covered = 0;
    bool in_damage = false;
    for (ssize_t size;
         offset % BLOCK_UNIT == 0 && (size = pread(fd, units, sizeof units, (off_t)offset)) > 0;
         offset += (uint64_t)size) {
        for (size_t at = 0; at < (size_t)size; at += BLOCK_UNIT) {
            struct block_header header = {0};
            memcpy(&header, units + at, MIN(sizeof header, (size_t)size - at));
            const uint64_t here = offset + at;
            if (starts_block(&header, here)) {
                if (here < covered)
                    g_array_index(found, struct found_block, found->len - 1).place.size -=
                        (uint32_t)(covered - here);
                g_array_append_val(found,
                                   ((struct found_block){{here, header.size, false}, header.kind}));
                covered = here + header.size;
            }
            index->damaged_blocks += here >= covered && !in_damage;
            in_damage = here >= covered;
        }
    }
    index->is_cut_short |= covered > offset;
}

/* A stream is named RUN.NUMBER.stream. */
static char *run_name_of(const char *path)
{
    char *name = g_path_get_basename(path);
    for (int dots = 0; dots < 2 && strrchr(name, '.'); dots++)
        *strrchr(name, '.') = '\0';
    return name;
}

static GArray *array_of(guint element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(false, false, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

/* Returns how many of the blocks are damaged. */
static uint32_t gather_blocks(int fd, const GArray *blocks, GArray *gathered)
{
    uint32_t damaged = 0;
    for (guint i = 0; i < blocks->len; i++)
        damaged +=
            !gather_process_records(fd, g_array_index(blocks, struct block_place, i), gathered);
    return damaged;
}

/* In order and each once. Adds to the count of damaged blocks. */
static GArray *read_process_records(int fd, const struct stream_index *index, uint32_t *damaged)
{
    g_autoptr(GArray) copies = array_of(sizeof(struct process_record), clear_record);
    auto_close const int companion = index->companion ? open_regular(index->companion, NULL) : -1;
    *damaged += gather_blocks(fd, index->process_blocks, copies) +
                gather_blocks(companion, index->companion_process_blocks, copies);
    GArray *records = array_of(sizeof(struct process_record), clear_record);
    g_array_sort(copies, compare_serials);
    for (guint i = 0; i < copies->len; i++) {
        const struct process_record *record = &g_array_index(copies, struct process_record, i);
        if (!i || record[-1].serial != record->serial) {
            g_bytes_ref(record->payload);
            g_array_append_vals(records, record, 1);
        }
    }
    return records;
}

static struct stream_index *index_new(const char *path, const char *file)
{
    struct stream_index *index = g_new(struct stream_index, 1);
    *index = (struct stream_index){
        .path = g_strdup(path),
        .file = g_strdup(file),
        .run_name = run_name_of(path),
        .command = g_new0(char *, 1),
        .mappings = array_of(sizeof(struct mapping), clear_mapping),
        .phases = array_of(sizeof(struct remark), clear_remark),
        .unprofiled = array_of(sizeof(struct remark), clear_remark),
        .killed_children = array_of(sizeof(struct killed_child), NULL),
        .jit_dumps = array_of(sizeof(struct recorded_dump), clear_dump),
        .other_records = array_of(sizeof(struct process_record), clear_record),
        .companion_blocks = array_of(sizeof(struct block_place), NULL),
        .companion_process_blocks = array_of(sizeof(struct block_place), NULL),
        .process_blocks = array_of(sizeof(struct block_place), NULL),
        .blocks = array_of(sizeof(struct block_place), NULL)};
    return index;
}

static void take_blocks(struct stream_index *index, int fd, const GArray *found)
{
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    struct cursor unread;
    for (guint i = 0; i < found->len; i++) {
        const struct found_block *block = &g_array_index(found, struct found_block, i);
        if (block->kind == BLOCK_SAMPLES) {
            g_array_append_val(index->blocks, block->place);
        } else if (block->kind == BLOCK_PROCESS) {
            g_array_append_val(index->process_blocks, block->place);
        } else if (block->kind && block->kind < BLOCK_KINDS && index->side_blocks[block->kind]) {
            g_array_append_val(index->side_blocks[block->kind], block->place);
        } else if (!stream_read_block(fd, block->place, buffer, &unread)) {
            index->damaged_blocks++; /* a kind is believed once a block of it has proved sound */
        } else if (block->kind && block->kind < BLOCK_KINDS) {
            index->side_blocks[block->kind] =
                g_array_append_val(array_of(sizeof(struct block_place), NULL), block->place);
        }
    }
    g_autoptr(GArray) records = read_process_records(fd, index, &index->damaged_blocks);
    interpret(index, records, (uint64_t)lseek(fd, 0, SEEK_END));
}

static int open_stream(const char *path, GError **error)
{
    const int fd = open_regular(path, NULL);
    if (fd < 0)
        fail(error, FAILURE_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    return fd;
}

static void find_companion(struct stream_index *index)
{
    if (!g_str_has_suffix(index->path, STREAM_SUFFIX))
        return;
    g_autofree char *path = g_strdup_printf(
        "%.*s" COMPANION_SUFFIX, (int)(strlen(index->path) - strlen(STREAM_SUFFIX)), index->path);
    auto_close const int fd = open_regular(path, NULL);
    if (fd < 0) {
        index->damaged_blocks += errno != ENOENT;
        return;
    }
    index->companion = g_steal_pointer(&path);
    g_autoptr(GArray) found = array_of(sizeof(struct found_block), NULL);
    find_blocks(fd, index, found);
    for (guint i = 0; i < found->len; i++) {
        const struct found_block *block = &g_array_index(found, struct found_block, i);
        g_array_append_val(block->kind == BLOCK_PROCESS ? index->companion_process_blocks
                                                        : index->companion_blocks,
                           block->place);
    }
}

struct stream_index *stream_index_read(const char *path, GError **error)
{
    auto_close const int fd = open_stream(path, error);
    if (fd < 0)
        return NULL;
    struct stream_index *index = index_new(path, path);
    g_autoptr(GArray) found = array_of(sizeof(struct found_block), NULL);
    find_blocks(fd, index, found);
    find_companion(index);
    take_blocks(index, fd, found);
    return index;
}

struct stream_index *stream_index_assemble(const char *path, const char *file, int fd,
                                           const GArray *found)
{
    struct stream_index *index = index_new(path, file);
    take_blocks(index, fd, found);
    return index;
}

GArray *stream_index_records(const struct stream_index *index, GError **error)
{
    auto_close const int fd = open_stream(index->file, error);
    return fd >= 0 ? read_process_records(fd, index, &(uint32_t){0}) : NULL;
}

void stream_index_free(struct stream_index *index)
{
    if (!index)
        return;
    g_free(index->path);
    g_free(index->file);
    g_array_unref(index->process_blocks);
    g_free(index->companion);
    g_array_unref(index->companion_blocks);
    g_array_unref(index->companion_process_blocks);
    g_free(index->run_name);
    g_strfreev(index->command);
    g_free(index->title);
    g_array_unref(index->mappings);
    g_array_unref(index->phases);
    g_array_unref(index->unprofiled);
    g_array_unref(index->killed_children);
    g_array_unref(index->jit_dumps);
    g_clear_pointer(&index->bases, g_array_unref);
    g_array_unref(index->blocks);
    for (int kind = 0; kind < BLOCK_KINDS; kind++)
        g_clear_pointer(&index->side_blocks[kind], g_array_unref);
    g_array_unref(index->other_records);
    for (int language = 0; language < LANGUAGES; language++)
        g_clear_pointer(&index->language_facts[language], g_ptr_array_unref);
    g_free(index);
}

guint remarks_up_to(const GArray *remarks, uint64_t time)
{
    return COUNT_LEADING(remarks->len, i, g_array_index(remarks, struct remark, i).number <= time);
}
