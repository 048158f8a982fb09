#include "analyzer/features/node/program.h"

#include "analyzer/features/node/engine_files.h"
#include "analyzer/features/node/lines.h"
#include "analyzer/load/source_objects.h"
#include "common/format/v8_format.h"
#include "common/host/files.h"

#include <inttypes.h>

struct reading {
    struct catalog *catalog;
    struct image *image;
    struct program *program;
    struct jit_table *table;
};

static void free_script(void *element)
{
    struct script *script = element;
    g_free(script->name);
    g_clear_pointer(&script->line_ends, g_array_unref);
    g_free(script);
}

static struct program *program_new(void)
{
    struct program *program = g_new(struct program, 1);
    *program =
        (struct program){.names = g_string_chunk_new(4096),
                         .codes = g_ptr_array_new_with_free_func(g_free),
                         .scripts = g_hash_table_new_full(NULL, NULL, NULL, free_script),
                         .files = g_hash_table_new(NULL, NULL),
                         .functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return program;
}

void node_program_free(struct program *program)
{
    if (!program)
        return;
    g_string_chunk_free(program->names);
    g_ptr_array_unref(program->codes);
    g_hash_table_unref(program->scripts);
    g_hash_table_unref(program->functions);
    g_hash_table_unref(program->files);
    g_clear_pointer(&program->bytecode_sizes, g_bytes_unref);
    g_free(program);
}

static char *function_key(uint64_t script, uint64_t number)
{
    return g_strdup_printf("%" PRIx64 " %" PRIx64, script, number);
}

const struct js_function *node_program_function(const struct program *program, uint64_t script,
                                                uint64_t number)
{
    g_autofree char *key = function_key(script, number);
    return g_hash_table_lookup(program->functions, key);
}

static struct source_object *source_named(const struct reading *reading, const char *name,
                                          uint64_t size, uint64_t modified)
{
    g_autofree char *path = script_path(*name ? name : "<eval>");
    return (struct source_object *)source_object_for(reading->catalog->generated_sources,
                                                     reading->catalog, reading->image, path, size,
                                                     modified);
}

/* Regular expressions and stubs are nobody's own, so they are charged to the line that runs them.
 */
static const struct source_file *file_of_engine(const struct reading *reading)
{
    struct source_object *source = source_named(reading, "node:v8", 0, 0);
    source->object->is_runtime = true;
    return &source->file;
}

/* Completes `code`, whose name is V8's. `script` may be NULL. */
static struct v8_code *describe(const struct reading *reading, struct jit_code *code,
                                struct script *script, uint64_t number)
{
    struct program *program = reading->program;
    g_auto(code_name) parsed = code_name_parse(code->name, script ? script->name : NULL);
    struct v8_code *detail = code->detail = g_new0(struct v8_code, 1);
    g_ptr_array_add(program->codes, detail);
    detail->program = program;
    detail->sort = parsed.sort;
    struct source_function *function = &detail->function.source;
    function->name = g_string_chunk_insert_const(program->names, parsed.name);
    if (parsed.sort == SORT_FUNCTION) {
        detail->function.script = script;
        function->declared = (struct source_place){
            script ? script->file : &source_named(reading, parsed.script, 0, 0)->file, parsed.line};
        g_hash_table_add(program->files, (void *)function->declared.file);
        function->identity = (uint64_t)parsed.line << 32 | (script ? number : parsed.column);
    } else if (parsed.sort != SORT_WEBASSEMBLY) {
        function->declared.file = file_of_engine(reading);
    }
    /* Without a column, only its number tells a CommonJS module from a function on its first line.
     */
    if (script && number == 1 && parsed.line == 1 && !parsed.column &&
        strcmp(parsed.name, "<anonymous>") == 0 && !g_str_has_prefix(script->name, "file://") &&
        *script->name)
        function->name = "<module>";
    function->is_mangled = parsed.sort == SORT_WEBASSEMBLY;
    const bool has_url = parsed.sort == SORT_FUNCTION &&
                         (strstr(code->name, " data:") ||
                          (strstr(code->name, "://") && strpbrk(strstr(code->name, "://"), "?#")));
    code->name = parsed.sort == SORT_BUILTIN || has_url ? function->name : code->name;
    code->tier = parsed.tier;
    return detail;
}

static char *read_text(struct cursor text)
{
    return g_utf8_make_valid(cursor_left(&text) ? (const char *)text.at : "",
                             (gssize)cursor_left(&text));
}

static void read_script(const struct reading *reading, struct cursor *payload)
{
    const uint64_t key = cursor_varint(payload), line_offset = cursor_difference(payload);
    const uint64_t size = cursor_varint(payload), modified = cursor_varint(payload);
    const struct cursor name = cursor_string(payload), line_lengths = cursor_string(payload);
    if (payload->failed || g_hash_table_contains(reading->program->scripts, GSIZE_TO_POINTER(key)))
        return;
    struct script *script = g_new(struct script, 1);
    *script = (struct script){read_text(name), .line_offset = (int32_t)line_offset,
                              .line_lengths = line_lengths};
    struct source_object *source = source_named(reading, script->name, size, modified);
    script->file = &source->file;
    script->whole_file = size && !line_offset && cursor_left(&line_lengths) ? source->object : NULL;
    g_hash_table_insert(reading->program->scripts, GSIZE_TO_POINTER(key), script);
}

static void read_code(const struct reading *reading, struct cursor *payload)
{
    struct program *program = reading->program;
    struct jit_code code = {.time = cursor_varint(payload)};
    code.is_bytecode = cursor_varint(payload) == V8_BYTECODE;
    code.start = cursor_varint(payload);
    code.size = cursor_varint(payload);
    const uint64_t key = cursor_varint(payload), number = (uint32_t)cursor_varint(payload);
    struct cursor parts[V8_PARTS];
    for (size_t i = 0; i < V8_PARTS; i++)
        parts[i] = cursor_string(payload);
    if (payload->failed)
        return;
    g_autofree char *name = read_text(parts[V8_PART_NAME]);
    code.name = g_string_chunk_insert(program->names, name);
    code.bytes = cursor_left(&parts[V8_PART_INSTRUCTIONS]) == code.size
                     ? parts[V8_PART_INSTRUCTIONS].at
                     : NULL;
    struct script *script = g_hash_table_lookup(program->scripts, GSIZE_TO_POINTER(key));
    struct v8_code *detail = describe(reading, &code, script, number);
    detail->positions = parts[V8_PART_POSITIONS];
    detail->bytecode = parts[V8_PART_BYTECODE];
    detail->steps = parts[V8_PART_STEPS];
    detail->inlinings = parts[V8_PART_INLININGS];
    if (detail->function.script)
        g_hash_table_insert(program->functions, function_key(key, number), &detail->function);
    /* A function that is being entered stands just before its first bytecode. */
    code.start -= code.is_bytecode;
    code.size += code.is_bytecode;
    code.bytes = code.is_bytecode ? NULL : code.bytes;
    jit_table_add(reading->table, &code);
}

static void read_move(const struct reading *reading, struct cursor *payload)
{
    const uint64_t time = cursor_varint(payload), lead = cursor_varint(payload) == V8_BYTECODE;
    const uint64_t from = cursor_varint(payload), to = cursor_varint(payload);
    jit_table_move(reading->table, from - lead, to - lead, cursor_varint(payload) + lead, time);
}

static void read_engine(const struct reading *reading, struct cursor *payload)
{
    reading->program->major = cursor_varint(payload);
    cursor_varint(payload); /* the minor version */
    reading->table->architecture = architecture_numbered(cursor_varint(payload));
}

/* False at a block that is damaged. */
static bool read_blocks(const struct reading *reading)
{
    const struct stream_index *stream = reading->image->stream;
    const GArray *places = stream->side_blocks[BLOCK_CODE];
    auto_close const int fd = open_regular(stream->file, NULL);
    g_autoptr(GByteArray) buffer = g_byte_array_new();
    for (guint i = 0; i < places->len; i++) {
        struct cursor records, payload;
        if (!stream_read_block(fd, g_array_index(places, struct block_place, i), buffer, &records))
            return false;
        GBytes *kept = g_bytes_new(records.at, cursor_left(&records));
        g_ptr_array_add(reading->table->buffers, kept);
        records = cursor_over(g_bytes_get_data(kept, NULL), g_bytes_get_size(kept));
        for (uint64_t type; stream_next_record(&records, &type, &payload);) {
            if (type == V8_RECORD_ENGINE)
                read_engine(reading, &payload);
            else if (type == V8_RECORD_SCRIPT)
                read_script(reading, &payload);
            else if (type == V8_RECORD_CODE)
                read_code(reading, &payload);
            else if (type == V8_RECORD_MOVE)
                read_move(reading, &payload);
        }
    }
    return true;
}

static void read_own_records(struct reading *reading)
{
    const struct stream_index *stream = reading->image->stream;
    struct jit_table *table = reading->table = jit_table_new();
    const bool is_whole = read_blocks(reading);
    table->has_gap = !is_whole || stream->damaged_blocks || stream->is_cut_short ||
                     stream->notes[NOTE_CANNOT_WRITE];
    if (!is_whole)
        table->problem = g_strdup("the record of a node process's code is damaged, so some of its "
                                  "JavaScript has no names; copy the experiment again");
    image_adopt_code(reading->catalog, reading->image, table);
}

static bool is_v8s(const struct jit_table *table)
{
    for (guint i = 0; i < table->codes->len; i++)
        if (code_name_is_v8s(jit_code_at(table, i)->name))
            return true;
    return false;
}

static void interpret_dump(struct reading *reading)
{
    struct jit_table *table = reading->table = reading->image->generated->jit;
    for (guint i = 0; i < table->codes->len; i++)
        describe(reading, jit_code_at(table, i), NULL, 0);
    image_use_language(reading->image, LANGUAGE_NODE);
}

struct program *node_program_read(struct catalog *catalog, struct image *image)
{
    const bool has_records = image->stream->side_blocks[BLOCK_CODE];
    if (!has_records && !(image->generated && is_v8s(image->generated->jit)))
        return NULL;
    struct reading reading = {catalog, image, program_new(), NULL};
    (has_records ? read_own_records : interpret_dump)(&reading);
    reading.table->describer = &v8_describer;
    reading.program->engine = engine_files_mark(image);
    return reading.program;
}
