#include "analyzer/features/node/lines.h"

#include "analyzer/features/node/engine_files.h"
#include "analyzer/features/node/program.h"
#include "analyzer/features/node/translation.h"
#include "analyzer/symbols/jit_dump.h"
#include "common/base/bisect.h"

enum { FIRST_WITH_TWO_FLAGS = 14 /* version of V8 */, OPERAND_WIDTHS = 3, MOST_INLINED = 64 };

/* v8::internal::SourcePosition. Both members are one too high, so that 0 is none. */
struct position {
    uint32_t character, inlining;
};

static struct position position_of(uint64_t bits)
{
    const bool is_in_cplusplus = bits & 1;
    return (struct position){is_in_cplusplus ? 0 : bits >> 1 & 0x3fffffff, bits >> 31 & 0xffff};
}

static struct source_place place_in(const struct js_function *function, struct position position)
{
    struct script *script = function->script;
    if (!script || !position.character || script_is_translated(script))
        return (struct source_place){function->source.declared.file, 0};
    if (!script->line_ends) {
        script->line_ends = g_array_new(false, false, sizeof(uint64_t));
        struct cursor lengths = script->line_lengths;
        for (uint64_t end = 0; cursor_left(&lengths); g_array_append_val(script->line_ends, end))
            end += cursor_varint(&lengths);
    }
    const GArray *ends = script->line_ends;
    const guint before =
        COUNT_LEADING(ends->len, i, g_array_index(ends, uint64_t, i) < position.character);
    const int64_t line = before + script->line_offset + 1;
    return (struct source_place){script->file, before < ends->len && line > 0 ? (uint32_t)line : 0};
}

struct call {
    struct position position;
    const struct js_function *callee;
};

static struct call inlined_call(const struct v8_code *code, uint32_t inlining)
{
    static const struct js_function unknown = {.source.name = "<inlined>"};
    struct cursor calls = code->inlinings;
    uint64_t position = 0, script = 0, number = 0;
    for (uint32_t i = 0; i < inlining && !calls.failed; i++) {
        position = cursor_varint(&calls);
        script = cursor_varint(&calls);
        number = cursor_varint(&calls);
    }
    const struct js_function *callee = node_program_function(code->program, script, number);
    return (struct call){position_of(position), callee ? callee : &unknown};
}

static const struct js_function *function_at(const struct v8_code *code, uint32_t inlining)
{
    return inlining ? inlined_call(code, inlining).callee : &code->function;
}

/* Each entry is the difference from the one before. Offsets start at -1, which stands for the
 * function's entry, so the rows' are one too high. */
static void add_positions(const struct v8_code *code, GArray *rows)
{
    struct cursor entries = code->positions;
    for (uint64_t offset = 0, bits = 0; cursor_left(&entries);) {
        offset += cursor_varint(&entries) >> (code->program->major >= FIRST_WITH_TWO_FLAGS ? 2 : 1);
        bits += cursor_difference(&entries);
        const struct position position = position_of(bits);
        if (position.character && !entries.failed)
            g_array_append_val(
                rows,
                ((struct jit_row){offset, place_in(function_at(code, position.inlining), position),
                                  position.inlining}));
    }
}

/* 0 if it makes no sense. The first two codes are prefixes that widen the next one's operands. */
static size_t bytecode_size(struct cursor bytecode, GBytes *table)
{
    size_t size;
    const uint8_t *sizes = g_bytes_get_data(table, &size);
    const size_t count = size / OPERAND_WIDTHS;
    const uint64_t first = cursor_fixed(&bytecode, 1), width = first < 2 ? first + 1 : 0;
    const uint64_t operation = width ? cursor_fixed(&bytecode, 1) : first;
    return bytecode.failed || operation >= count
               ? 0
               : sizes[width * count + operation] + (width ? 1U : 0U);
}

/* Baseline code is made one bytecode at a time, and V8 keeps only how long each part is. */
static void add_baseline_rows(const struct v8_code *code, GArray *rows)
{
    struct program *program = code->program;
    if (!program->has_sought_sizes)
        program->bytecode_sizes = engine_bytecode_sizes(program->engine);
    program->has_sought_sizes = true;
    g_autoptr(GArray) by_bytecode = g_array_new(false, false, sizeof(struct jit_row));
    add_positions(code, by_bytecode);
    struct cursor steps = code->steps, bytecode = code->bytecode;
    uint64_t offset = cursor_varint(&steps);
    for (guint next = 0; cursor_left(&bytecode) && program->bytecode_sizes;) {
        const uint64_t here = (uint64_t)(bytecode.at - code->bytecode.at) + 1;
        for (; next < by_bytecode->len; next++) {
            struct jit_row row = g_array_index(by_bytecode, struct jit_row, next);
            if (row.offset > here)
                break;
            row.offset = row.offset ? offset : 0;
            g_array_append_val(rows, row);
        }
        const size_t size = bytecode_size(bytecode, program->bytecode_sizes);
        cursor_take(&bytecode, size ? size : UINT64_MAX);
        offset += cursor_varint(&steps);
    }
    if (bytecode.failed || steps.failed || cursor_left(&steps))
        g_array_set_size(rows, 0);
}

/* Older versions of V8 write stray bytes in place of some scripts' names. */
static void add_dumped_rows(struct jit_table *table, const struct jit_code *code, GArray *rows)
{
    const struct v8_code *detail = code->detail;
    jit_dump_describer.add_rows(table, code, rows);
    for (guint i = 0; i < rows->len; i++) {
        struct source_place *place = &g_array_index(rows, struct jit_row, i).place;
        if (!g_hash_table_contains(detail->program->files, place->file))
            *place = (struct source_place){detail->function.source.declared.file, 0};
    }
}

static void add_rows(struct jit_table *table, const struct jit_code *code, GArray *rows)
{
    const struct v8_code *detail = code->detail;
    const bool is_baseline = g_strcmp0(code->tier, TIER_BASELINE) == 0;
    struct script *script = detail->function.script;
    if (script && script_is_translated(script) && !table->problem)
        table->problem = g_strdup_printf("%s was translated as it was loaded, so its functions "
                                         "have no lines; run the translated file to get those",
                                         script->file->path);
    if (cursor_left(&code->lines)) {
        /* In a jitdump, V8 gives the other tiers offsets in the bytecode as if they were theirs. */
        if (!is_baseline && g_strcmp0(code->tier, TIER_INTERPRETED) != 0)
            add_dumped_rows(table, code, rows);
    } else if (is_baseline) {
        add_baseline_rows(detail, rows);
    } else {
        add_positions(detail, rows);
        for (guint i = 0; i < rows->len && !code->is_bytecode; i++) {
            uint64_t *offset = &g_array_index(rows, struct jit_row, i).offset;
            *offset = excess(*offset, 1);
        }
    }
}

static struct source_function as_declared(const struct js_function *function)
{
    struct source_function source = function->source;
    if (function->script && script_is_translated(function->script))
        source.declared.line = 0;
    return source;
}

static void add_frames(const struct jit_code *code, const struct jit_row *row, GArray *frames)
{
    const struct v8_code *detail = code->detail;
    const struct source_place declared = as_declared(&detail->function).declared;
    /* What comes before the first row is the prologue. */
    struct source_place place =
        row ? row->place
            : (struct source_place){detail->sort == SORT_FUNCTION ? declared.file : NULL,
                                    code->rows->len ? declared.line : 0};
    for (uint32_t inlining = row ? row->inlining : 0; inlining && frames->len < MOST_INLINED;) {
        const struct call call = inlined_call(detail, inlining);
        g_array_prepend_val(frames, ((struct source_frame){as_declared(call.callee), place}));
        inlining = call.position.inlining;
        place = place_in(function_at(detail, inlining), call.position);
    }
    g_array_prepend_val(frames, ((struct source_frame){as_declared(&detail->function), place}));
}

const struct jit_describer v8_describer = {add_rows, add_frames};
