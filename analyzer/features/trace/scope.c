#include "analyzer/features/trace/scope.h"

#include "analyzer/symbols/names.h"
#include "common/base/where.h"
#include "common/code/branch_flags.h"

enum scope_mark { IS_JUDGED = 1, IS_TAKEN = 2, TAKES_CALLEES = 4, RETURNS = 8 };

struct term {
    struct where_item item;
    bool has_matched;
};

/* The addresses that a term stands for: in an object's file, or in an image's memory. */
struct extent {
    uint64_t first, last;
    struct term *term;
    const struct load_object *object; /* in memory: what must be mapped there, if anything */
};

struct trace_scope {
    char *where;
    struct term *terms, *terms_end;
    bool has_names, has_callees, has_variables;
    GHashTable *named; /* from a load object to the extents of its symbols that terms name */
    const struct image *image;
    GArray *data; /* extents in its memory */
    /* A thread's floor is one more than the depth of its outermost FUNCTION+, or 0 outside any. */
    GHashTable *floors;
    uint32_t thread;
    uint64_t floor;
};

struct trace_scope *trace_scope_new(const char *where, GError **error)
{
    struct where_item item;
    if (!where_check(where, &item)) {
        fail(error, FAILURE_USAGE, "-trace_select cannot take '%.*s': %s", (int)item.text_length,
             item.text, item.problem);
        return NULL;
    }
    struct trace_scope *scope = g_new(struct trace_scope, 1);
    *scope = (struct trace_scope){
        .where = g_strdup(where),
        .named = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .data = g_array_new(false, false, sizeof(struct extent)),
        .floors = g_hash_table_new(NULL, NULL)};
    scope->terms = scope->terms_end = g_new0(struct term, strlen(where));
    for (const char *rest = scope->where; where_next(&rest, &item);) {
        scope->terms_end++->item = item;
        scope->has_names |= item.kind == WHERE_FUNCTION || item.kind == WHERE_CALLEES;
        scope->has_callees |= item.kind == WHERE_CALLEES;
        scope->has_variables |= item.kind == WHERE_DATA;
    }
    return scope;
}

void trace_scope_free(struct trace_scope *scope)
{
    if (!scope)
        return;
    g_hash_table_unref(scope->floors);
    g_hash_table_unref(scope->named);
    g_array_unref(scope->data);
    g_free(scope->terms);
    g_free(scope->where);
    g_free(scope);
}

static bool names(const struct term *term, const char *name, bool is_variable)
{
    const enum where_kind kind = term->item.kind;
    return (is_variable ? kind == WHERE_DATA : kind == WHERE_FUNCTION || kind == WHERE_CALLEES) &&
           where_names_symbol(&term->item, name);
}

struct search {
    const struct trace_scope *scope;
    GArray *found;
};

static void try_symbol(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                       void *context)
{
    (void)unit;
    const struct search *search = context;
    const unsigned type = GELF_ST_TYPE(symbol->st_info);
    const bool is_code = type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE,
               is_variable = type == STT_OBJECT || type == STT_NOTYPE;
    g_autofree char *readable = demangle(name);
    for (struct term *term = search->scope->terms; term < search->scope->terms_end; term++) {
        const bool wants_variable = term->item.kind == WHERE_DATA;
        const struct extent extent = {symbol->st_value,
                                      symbol->st_value + MAX(symbol->st_size, 1) - 1, term, NULL};
        if ((wants_variable ? is_variable : is_code) &&
            (names(term, name, wants_variable) || names(term, readable, wants_variable)))
            g_array_append_val(search->found, extent);
    }
}

/* The object's symbol table keeps one name for each address, but any alias will do here. */
static const GArray *named_in(struct trace_scope *scope, struct load_object *object)
{
    struct search search = {scope, g_hash_table_lookup(scope->named, object)};
    if (search.found)
        return search.found;
    search.found = g_array_new(false, false, sizeof(struct extent));
    g_hash_table_insert(scope->named, object, search.found);
    load_object_symbols(object); /* opens its files */
    if (object->file)
        elf_file_visit_symbols(object->file, try_symbol, &search);
    if (object->debug_file && object->debug_file != object->file)
        elf_file_visit_symbols(object->debug_file, try_symbol, &search);
    return search.found;
}

void trace_scope_begin(struct trace_scope *scope, const struct image *image)
{
    scope->image = image;
    scope->floor = 0;
    g_hash_table_remove_all(scope->floors);
    g_array_set_size(scope->data, 0);
    for (struct term *term = scope->terms; term < scope->terms_end; term++)
        if (term->item.kind == WHERE_RANGE)
            g_array_append_val(scope->data,
                               ((struct extent){term->item.first, term->item.last, term, NULL}));
    for (guint i = 0; scope->has_variables && i < image->stream->mappings->len; i++) {
        const uint64_t bias = g_array_index(image->stream->mappings, struct mapping, i).bias;
        const GArray *named = named_in(scope, image->objects[i]);
        for (guint j = 0; j < named->len; j++) {
            const struct extent *in_file = &g_array_index(named, struct extent, j);
            const struct extent in_memory = {in_file->first + bias, in_file->last + bias,
                                             in_file->term, image->objects[i]};
            if (in_file->term->item.kind == WHERE_DATA)
                g_array_append_val(scope->data, in_memory);
        }
    }
}

static bool overlaps(uint64_t first, uint64_t last, uint64_t address, uint64_t size)
{
    return address <= last && address + size - 1 >= first;
}

static bool takes_code(const struct term *term, const struct trace_instruction *instruction)
{
    const struct load_object *object = instruction->place.object;
    if (term->item.kind == WHERE_RANGE)
        return overlaps(term->item.first, term->item.last, instruction->address, 1);
    return term->item.kind == WHERE_OBJECT && object &&
           where_names_object(&term->item, object->identity->path);
}

static unsigned marks_of(struct term *term)
{
    term->has_matched = true;
    return IS_TAKEN | (term->item.kind == WHERE_CALLEES ? TAKES_CALLEES : 0);
}

static unsigned judge(struct trace_scope *scope, const struct trace_instruction *instruction)
{
    const struct symbol *function =
        scope->has_names ? trace_instruction_function(instruction) : NULL;
    const GArray *named = function ? named_in(scope, instruction->place.object) : NULL;
    unsigned marks = IS_JUDGED;
    for (guint i = 0; named && i < named->len; i++) {
        const struct extent *extent = &g_array_index(named, struct extent, i);
        if (extent->term->item.kind != WHERE_DATA &&
            (extent->first == function->start ||
             overlaps(extent->first, extent->last, instruction->place.address, 1)))
            marks |= marks_of(extent->term);
    }
    for (struct term *term = scope->terms; term < scope->terms_end; term++) {
        if (takes_code(term, instruction) || (function && instruction->place.object->jit_map &&
                                              function->name && names(term, function->name, false)))
            marks |= marks_of(term);
    }
    return marks & TAKES_CALLEES && trace_instruction_branch(instruction, false) == BRANCH_RETURN
               ? marks | RETURNS
               : marks;
}

static bool is_in_selected_call(struct trace_scope *scope, const struct trace_entry *entry)
{
    if (entry->thread != scope->thread) {
        g_hash_table_insert(scope->floors, GUINT_TO_POINTER(scope->thread),
                            GSIZE_TO_POINTER(scope->floor));
        scope->thread = entry->thread;
        scope->floor =
            GPOINTER_TO_SIZE(g_hash_table_lookup(scope->floors, GUINT_TO_POINTER(entry->thread)));
    }
    const unsigned marks = entry->instruction->scope_marks;
    const uint64_t level = entry->depth + UINT64_C(1);
    /* A stub runs at its caller's depth. */
    const bool is_called = scope->floor && level >= scope->floor;
    if (!is_called)
        scope->floor = marks & TAKES_CALLEES ? level : 0;
    /* The caller, whose depth would show that the call is over, may not have been recorded. */
    if (marks & RETURNS && level == scope->floor)
        scope->floor = 0;
    return is_called;
}

bool trace_scope_takes_instruction(struct trace_scope *scope, const struct trace_entry *entry)
{
    struct trace_instruction *instruction = entry->instruction;
    if (!instruction->scope_marks)
        instruction->scope_marks = (uint8_t)judge(scope, instruction);
    return (scope->has_callees && is_in_selected_call(scope, entry)) ||
           instruction->scope_marks & IS_TAKEN;
}

bool trace_scope_takes_access(struct trace_scope *scope, const struct trace_entry *entry)
{
    bool is_taken = false;
    for (guint i = 0; i < scope->data->len; i++) {
        const struct extent *extent = &g_array_index(scope->data, struct extent, i);
        if (overlaps(extent->first, extent->last, entry->address, entry->size) &&
            (!extent->object ||
             extent->object ==
                 image_locate(scope->image, extent->first, entry->instruction->time, NULL).object))
            is_taken = extent->term->has_matched = true;
    }
    return is_taken;
}

bool trace_scope_takes_kernel_write(const struct trace_scope *scope,
                                    const struct trace_entry *entry)
{
    bool is_taken = false;
    for (const struct term *term = scope->terms; term < scope->terms_end; term++)
        is_taken |= term->item.kind != WHERE_DATA;
    for (guint i = 0; i < scope->data->len; i++) {
        const struct extent *extent = &g_array_index(scope->data, struct extent, i);
        is_taken |= overlaps(extent->first, extent->last, entry->address, entry->size);
    }
    return is_taken;
}

char *trace_scope_unmatched(const struct trace_scope *scope)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (const struct term *term = scope->terms; term < scope->terms_end; term++) {
        if (!term->has_matched)
            g_string_append_printf(list, list->len ? ", '%.*s'" : "'%.*s'",
                                   (int)term->item.text_length, term->item.text);
    }
    return list->len ? g_strdup_printf("nothing in the trace matches -trace_select %s; "
                                       "-trace_show symbols names what is there",
                                       list->str)
                     : NULL;
}
