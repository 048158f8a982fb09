#include "analyzer/symbols/dwarf_scopes.h"

#include "analyzer/symbols/ranges.h"

enum { MAX_NESTING = 512 };

struct function {
    GArray *scopes; /* the function first, and each call after its parent */
    GArray *ranges; /* of the calls, in that order; values index `scopes` */
    bool is_whole;
};

struct scopes {
    struct entry root;
    const struct range_base *base;
    GArray *functions; /* ranges whose values are offsets of entries */
    bool has_searched_deeply, is_whole;
    GHashTable *read; /* from offset to struct function */
};

static void free_function(void *element)
{
    struct function *function = element;
    g_array_unref(function->scopes);
    g_array_unref(function->ranges);
    g_free(function);
}

static bool may_hold_functions(Dwarf_Half tag, bool is_deep)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module ||
           (is_deep &&
            (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
             tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
             tag == DW_TAG_enumeration_type || tag == DW_TAG_inlined_subroutine));
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING
static void index_functions(struct scopes *scopes, struct entry parent, int depth)
{
    for (auto_entry child = entry_child(parent); child.die; entry_advance(&child)) {
        const Dwarf_Half tag = entry_tag(child);
        if (tag == DW_TAG_subprogram)
            scopes->is_whole &=
                entry_add_ranges(child, scopes->base, scopes->functions, entry_offset(child));
        if (depth < MAX_NESTING && may_hold_functions(tag, scopes->has_searched_deeply))
            index_functions(scopes, child, depth + 1);
    }
}

static void build_index(struct scopes *scopes)
{
    g_array_set_size(scopes->functions, 0);
    index_functions(scopes, scopes->root, 0);
    ranges_sort(scopes->functions);
}

struct scopes *scopes_new(struct entry root, const struct range_base *base)
{
    struct scopes *scopes = g_new(struct scopes, 1);
    *scopes = (struct scopes){root,  base, ranges_new(),
                              false, true, g_hash_table_new_full(NULL, NULL, NULL, free_function)};
    build_index(scopes);
    return scopes;
}

void scopes_free(struct scopes *scopes)
{
    if (!scopes)
        return;
    g_array_unref(scopes->functions);
    g_hash_table_unref(scopes->read);
    g_free(scopes);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING
static void read_calls(const struct scopes *scopes, struct function *function, struct entry entry,
                       uint32_t parent, int depth)
{
    function->is_whole &= depth < MAX_NESTING;
    for (auto_entry child = entry_child(entry); child.die && function->is_whole;
         entry_advance(&child)) {
        const Dwarf_Half tag = entry_tag(child);
        if (tag == DW_TAG_inlined_subroutine) {
            struct scope call = {
                .offset = entry_offset(child), .parent = parent, .call_file = UINT64_MAX};
            const uint32_t index = function->scopes->len;
            entry_number(child, DW_AT_call_file, &call.call_file);
            entry_number(child, DW_AT_call_line, &call.call_line);
            g_array_append_val(function->scopes, call);
            function->is_whole &= entry_add_ranges(child, scopes->base, function->ranges, index);
            read_calls(scopes, function, child, index, depth + 1);
        } else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
                   tag == DW_TAG_catch_block) {
            read_calls(scopes, function, child, parent, depth + 1);
        }
    }
}

static const struct function *function_at(struct scopes *scopes, uint64_t offset)
{
    struct function *function = g_hash_table_lookup(scopes->read, GSIZE_TO_POINTER(offset));
    if (function)
        return function;
    function = g_new(struct function, 1);
    *function =
        (struct function){g_array_new(false, false, sizeof(struct scope)), ranges_new(), true};
    g_array_append_val(function->scopes, ((struct scope){.offset = offset}));
    auto_entry entry = entry_at(scopes->root.file, offset);
    read_calls(scopes, function, entry, 0, 0);
    g_hash_table_insert(scopes->read, GSIZE_TO_POINTER(offset), function);
    return function;
}

bool scopes_find(struct scopes *scopes, uint64_t address, GArray *chain)
{
    const struct range *found = ranges_find(scopes->functions, address);
    /* Most of a unit is types, so functions nested in them are looked for only on need. */
    if (!found && !scopes->has_searched_deeply) {
        scopes->has_searched_deeply = true;
        build_index(scopes);
        found = ranges_find(scopes->functions, address);
    }
    if (!found)
        return scopes->is_whole;
    const struct function *function = function_at(scopes, found->value);
    const struct scope *all = (const struct scope *)function->scopes->data;
    uint64_t innermost = 0;
    for (guint i = 0; i < function->ranges->len && function->is_whole; i++) {
        const struct range *range = range_at(function->ranges, i);
        if (address >= range->start && address < range->end)
            innermost = range->value;
    }
    const guint start = chain->len;
    for (;; innermost = all[innermost].parent) {
        g_array_insert_val(chain, start, all[innermost]);
        if (!innermost)
            return function->is_whole;
    }
}
