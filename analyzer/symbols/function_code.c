#include "analyzer/symbols/function_code.h"

#include "common/base/eh_frame.h"

enum { MAX_FUNCTION_SIZE = 4 << 20, MAX_UNBOUNDED_CASES = 4096 };

/* One stretch of code, and where it can send control. */
struct part {
    GArray *instructions;
    GArray *targets; /* uint64_t, also outside the part */
    bool has_unknown_targets;
};

static void clear_part(struct part *part)
{
    g_clear_pointer(&part->instructions, g_array_unref);
    g_clear_pointer(&part->targets, g_array_unref);
}

static int compare_with_instruction(const void *key, const void *element)
{
    const uint64_t address = *(const uint64_t *)key;
    const struct instruction *instruction = element;
    return address < instruction->address ? -1
                                          : address - instruction->address >= instruction->length;
}

static const struct instruction *find_among(const struct instruction *instructions, size_t count,
                                            uint64_t address)
{
    return count ? bsearch(&address, instructions, count, sizeof *instructions,
                           compare_with_instruction)
                 : NULL;
}

/* Too many targets only make attribution more cautious, so a table without a known bound is read
 * for as long as its entries make sense. */
static bool add_cases(const struct load_object *object, const struct span *text,
                      const struct jump_table *table, struct part *part)
{
    const struct span data = elf_file_segment_at(object->file, table->address);
    struct cursor entries = cursor_at(&data, table->address);
    uint32_t inside = 0, i = 0;
    for (; i < (table->count ? table->count : MAX_UNBOUNDED_CASES); i++) {
        const uint64_t entry = cursor_fixed(&entries, table->entry_size);
        const uint64_t target =
            table->base +
            ((table->is_signed ? (uint64_t)sign_extend(entry, 8U * table->entry_size) : entry)
             << table->shift);
        const struct instruction *hit = find_among(
            (const struct instruction *)part->instructions->data, part->instructions->len, target);
        if (entries.failed || !span_contains(text, target) || (hit && hit->address != target))
            break;
        inside += hit != NULL;
        g_array_append_val(part->targets, target);
    }
    return inside && i >= table->count;
}

static bool add_landing_pads(const struct load_object *object, uint64_t start, struct part *part)
{
    const uint64_t address = symbol_table_exceptions(object->symbols, start);
    if (!address)
        return true;
    const struct span data = elf_file_segment_at(object->file, address);
    struct cursor header = cursor_at(&data, address);
    const uint8_t base_encoding = (uint8_t)cursor_fixed(&header, 1);
    const uint64_t base = base_encoding == EH_ENCODING_OMITTED
                              ? start
                              : eh_read_pointer(&header, &data, base_encoding);
    if (cursor_fixed(&header, 1) != EH_ENCODING_OMITTED)
        cursor_varint(&header); /* where the types are */
    const uint8_t encoding = (uint8_t)cursor_fixed(&header, 1);
    struct cursor sites = cursor_string(&header);
    while (cursor_left(&sites)) {
        eh_read_pointer(&sites, &data, encoding); /* the calls that it covers: start and length */
        eh_read_pointer(&sites, &data, encoding);
        const uint64_t pad = base + eh_read_pointer(&sites, &data, encoding);
        cursor_varint(&sites); /* the action */
        if (pad != base)
            g_array_append_val(part->targets, pad);
    }
    return !sites.failed;
}

static bool read_part(struct load_object *object, const struct symbol *symbol, struct part *part)
{
    const struct architecture *architecture = load_object_architecture(object);
    const struct span text =
        architecture ? load_object_bytes(object, symbol->start) : (struct span){0};
    if (!text.size || symbol->end - symbol->start > MAX_FUNCTION_SIZE)
        return false;
    *part = (struct part){g_array_new(false, false, sizeof(struct instruction)),
                          g_array_new(false, false, sizeof(uint64_t)), symbol->is_gap};
    struct instruction next;
    for (uint64_t at = symbol->start; at < symbol->end && span_contains(&text, at);
         at += next.length) {
        if (!architecture->decode(&text, at, &next)) {
            next = (struct instruction){.address = at, .length = architecture->alignment};
            part->has_unknown_targets = true;
        }
        g_array_append_val(part->instructions, next);
    }
    const struct instruction *all = (const struct instruction *)part->instructions->data;
    for (guint i = 0; i < part->instructions->len; i++) {
        struct jump_table table;
        if (all[i].control == CONTROL_COMPUTED_JUMP)
            part->has_unknown_targets |=
                !architecture->find_jump_table(&text, all, i + 1, &table) ||
                !add_cases(object, &text, &table, part);
        else if (all[i].target && (all[i].control != CONTROL_CALL ||
                                   (all[i].target >= symbol->start && all[i].target < symbol->end)))
            g_array_append_val(part->targets, all[i].target);
    }
    part->has_unknown_targets |= !add_landing_pads(object, symbol->start, part);
    return true;
}

/* All but `spelt_out` of the ways to each place are hidden. */
static void mark_targets(struct function_code *code, const struct part *part, uint32_t *spelt_out)
{
    for (guint i = 0; i < part->targets->len; i++) {
        const size_t index = function_code_find(code, g_array_index(part->targets, uint64_t, i));
        if (index == code->count)
            continue;
        code->is_target[index] = true;
        if (spelt_out && spelt_out[index])
            spelt_out[index]--;
        else
            code->has_hidden_source[index] = true;
    }
}

/* Returns how many branches name each instruction. The caller frees that. */
static uint32_t *link_sources(struct function_code *code)
{
    uint32_t *counts = g_new0(uint32_t, code->count);
    for (uint32_t i = 0; i < code->count; i++) {
        const struct instruction *source = &code->instructions[i];
        const size_t target = function_code_find(code, source->target);
        code->jumps_through_memory |= source->control == CONTROL_COMPUTED_JUMP && source->loads;
        if (!source->target || source->control == CONTROL_CALL || target == code->count)
            continue;
        code->next_source[i] = code->first_source[target];
        code->first_source[target] = i + 1;
        counts[target]++;
    }
    return counts;
}

/* A function and its cold part jump into each other's middle. */
static void mark_targets_of_relatives(struct load_object *object, const struct symbol *symbol,
                                      const struct part *own, struct function_code *code)
{
    g_autoptr(GHashTable) relatives = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < own->targets->len; i++)
        g_hash_table_add(relatives, (void *)load_object_function(
                                        object, g_array_index(own->targets, uint64_t, i)));
    if (symbol->name && g_str_has_suffix(symbol->name, ".cold")) {
        g_autofree char *hot = g_strndup(symbol->name, strlen(symbol->name) - strlen(".cold"));
        g_hash_table_add(relatives,
                         (void *)symbol_table_named(object->symbols, hot, symbol->unit.number));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, relatives);
    for (void *relative; g_hash_table_iter_next(&each, &relative, NULL);) {
        __attribute__((cleanup(clear_part))) struct part part = {0};
        if (relative && relative != symbol && read_part(object, relative, &part))
            mark_targets(code, &part, NULL);
    }
}

static struct function_code *read_code(struct load_object *object, const struct symbol *symbol)
{
    __attribute__((cleanup(clear_part))) struct part part = {0};
    if (!read_part(object, symbol, &part) || !part.instructions->len)
        return NULL;
    struct function_code *code = g_new0(struct function_code, 1);
    code->count = part.instructions->len;
    code->instructions = g_array_steal(part.instructions, NULL);
    code->is_target = g_new0(bool, code->count);
    code->has_hidden_source = g_new0(bool, code->count);
    code->first_source = g_new0(uint32_t, code->count);
    code->next_source = g_new0(uint32_t, code->count);
    code->has_unknown_targets = part.has_unknown_targets;

    for (size_t i = 0; i < code->count; i++)
        code->is_target[i] = i == 0 || code->instructions[i - 1].control == CONTROL_CALL;
    g_autofree uint32_t *spelt_out = link_sources(code);
    mark_targets(code, &part, spelt_out);
    if (!object->jit) /* whose neighbours may be of another time */
        mark_targets_of_relatives(object, symbol, &part, code);
    return code;
}

const struct function_code *function_code_at(struct load_object *object, uint64_t address)
{
    const struct symbol *symbol = load_object_function(object, address);
    void *code;
    if (!g_hash_table_lookup_extended(object->code, symbol, NULL, &code)) {
        code = read_code(object, symbol);
        g_hash_table_insert(object->code, (void *)symbol, code);
    }
    return code;
}

void function_code_free(struct function_code *code)
{
    if (!code)
        return;
    g_free(code->instructions);
    g_free(code->is_target);
    g_free(code->has_hidden_source);
    g_free(code->first_source);
    g_free(code->next_source);
    g_free(code);
}

size_t function_code_find(const struct function_code *code, uint64_t address)
{
    const struct instruction *found = find_among(code->instructions, code->count, address);
    return found ? (size_t)(found - code->instructions) : code->count;
}

const struct instruction *function_code_instruction(const struct function_code *code,
                                                    uint64_t address)
{
    return code ? find_among(code->instructions, code->count, address) : NULL;
}

struct look {
    const struct function_code *code;
    earlier_visitor *visit;
    void *context;
    GHashTable *seen;
    GArray *open; /* of size_t: the instructions to look back from, the nearest first */
};

static void meet(struct look *look, size_t index)
{
    const struct instruction *instruction = &look->code->instructions[index];
    if (g_hash_table_add(look->seen, (void *)instruction) &&
        look->visit(instruction, look->context))
        g_array_append_val(look->open, index);
}

static unsigned meet_sources(struct look *look, size_t index)
{
    const struct function_code *code = look->code;
    if (function_code_falls_into(code, index))
        meet(look, index - 1);
    for (uint32_t source = code->first_source[index]; source;
         source = code->next_source[source - 1])
        meet(look, source - 1);
    return !index ? LOOK_MEETS_ENTRY : code->has_hidden_source[index] ? LOOK_MEETS_UNKNOWN : 0;
}

unsigned function_code_look_back(const struct function_code *code, size_t at, uint32_t reach,
                                 earlier_visitor *visit, void *context)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) open = g_array_new(false, false, sizeof(size_t));
    struct look look = {code, visit, context, seen, g_array_append_val(open, at)};
    unsigned ends = code->has_unknown_targets ? LOOK_MEETS_UNKNOWN : 0;
    guint done = 0;
    for (uint32_t distance = 0; distance < reach; distance++)
        for (const guint this_near = open->len; done < this_near; done++)
            ends |= meet_sources(&look, g_array_index(open, size_t, done));
    return ends | (done < open->len ? LOOK_IS_CUT : 0);
}
