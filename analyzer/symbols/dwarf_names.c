#include "analyzer/symbols/dwarf_names.h"

#include "analyzer/symbols/name_tidying.h"
#include "analyzer/symbols/name_tokens.h"
#include "analyzer/symbols/names.h"
#include "common/host/containers.h"

enum { DEEPEST_SCOPE = 64 };

/* What has been learnt about one entry. */
struct known {
    struct dwarf_file *file;
    uint64_t offset;
    GArray *children; /* their offsets, in order; NULL until they are needed */
    bool is_named, has_numbered_lambdas;
    char *name;
    uint32_t lambda_number; /* 0 unless it is the class of a lambda */
};

struct entry_names {
    GHashTable *entries; /* a set of struct known */
};

static guint hash_known(const void *known)
{
    return (guint)mix64(((const struct known *)known)->offset);
}

static gboolean equal_known(const void *a, const void *b)
{
    const struct known *x = a, *y = b;
    return x->file == y->file && x->offset == y->offset;
}

static void free_known(void *element)
{
    struct known *known = element;
    g_clear_pointer(&known->children, g_array_unref);
    g_free(known->name);
    g_free(known);
}

struct entry_names *entry_names_new(void)
{
    struct entry_names *names = g_new(struct entry_names, 1);
    names->entries = g_hash_table_new_full(hash_known, equal_known, free_known, NULL);
    return names;
}

void entry_names_free(struct entry_names *names)
{
    g_hash_table_unref(names->entries);
    g_free(names);
}

bool unit_has_scoped_names(struct entry root)
{
    enum { CPLUSPLUS_17 = 0x2a, CPLUSPLUS_20 = 0x2b }; /* older headers lack these */
    uint64_t language = 0;
    entry_number(root, DW_AT_language, &language);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == CPLUSPLUS_17 || language == CPLUSPLUS_20 || language == DW_LANG_Rust;
}

static struct known *known_at(struct entry_names *names, struct dwarf_file *file, uint64_t offset)
{
    const struct known key = {.file = file, .offset = offset};
    struct known *known = g_hash_table_lookup(names->entries, &key);
    if (!known)
        g_hash_table_add(names->entries, known = g_memdup2(&key, sizeof key));
    return known;
}

/* The last child that starts at `offset` or before it; 0 if there is none. */
static uint64_t child_holding(struct known *parent, uint64_t offset)
{
    if (!parent->children) {
        parent->children = g_array_new(false, false, sizeof(uint64_t));
        auto_entry entry = entry_at(parent->file, parent->offset);
        for (auto_entry child = entry_child(entry); child.die; entry_advance(&child))
            g_array_append_vals(parent->children, &(uint64_t){entry_offset(child)}, 1);
    }
    const uint64_t *children = (const uint64_t *)parent->children->data;
    guint low = 0;
    for (guint high = parent->children->len; low < high;) {
        const guint middle = low + (high - low) / 2;
        if (children[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? children[low - 1] : 0;
}

/* The nearest entry around it that is no mere block; at worst, the unit's root. */
static struct known *scope_of(struct entry_names *names, struct entry entry)
{
    const uint64_t offset = entry_offset(entry);
    struct known *path[DEEPEST_SCOPE] = {known_at(names, entry.file, entry_unit_offset(entry))};
    size_t depth = 0;
    for (uint64_t child; depth + 1 < DEEPEST_SCOPE &&
                         (child = child_holding(path[depth], offset)) && child != offset;)
        path[++depth] = known_at(names, entry.file, child);
    for (; depth && !path[depth]->name; depth--) {
        auto_entry around = entry_at(entry.file, path[depth]->offset);
        if (around.die && entry_tag(around) != DW_TAG_lexical_block)
            break;
    }
    return path[depth];
}

static bool is_lambda(struct entry entry)
{
    const Dwarf_Half tag = entry_tag(entry);
    if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) ||
        entry_string(entry, DW_AT_name))
        return false;
    for (auto_entry member = entry_child(entry); member.die; entry_advance(&member)) {
        const char *name = entry_string(member, DW_AT_name);
        if (name && (g_str_has_prefix(name, "operator()") || strstr(name, "<lambda>")))
            return true;
    }
    return false;
}

struct lambda {
    uint64_t line, column, offset;
};

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_SCOPE
static void list_lambdas(struct entry parent, GArray *lambdas, unsigned depth)
{
    for (auto_entry child = entry_child(parent); child.die; entry_advance(&child)) {
        if (entry_tag(child) == DW_TAG_lexical_block && depth < DEEPEST_SCOPE) {
            list_lambdas(child, lambdas, depth + 1);
        } else if (is_lambda(child)) {
            struct lambda lambda = {.offset = entry_offset(child)};
            entry_number(child, DW_AT_decl_line, &lambda.line);
            entry_number(child, DW_AT_decl_column, &lambda.column);
            g_array_append_val(lambdas, lambda);
        }
    }
}

static int in_source_order(const void *a, const void *b)
{
    const struct lambda *x = a, *y = b;
    return x->line != y->line ? (x->line > y->line) - (x->line < y->line)
                              : (x->column > y->column) - (x->column < y->column);
}

/* From 1 in the order of the source, as gcc numbers them in symbols. */
static void number_lambdas(struct entry_names *names, struct known *scope)
{
    if (scope->has_numbered_lambdas)
        return;
    scope->has_numbered_lambdas = true;
    auto_entry entry = entry_at(scope->file, scope->offset);
    g_autoptr(GArray) lambdas = g_array_new(false, false, sizeof(struct lambda));
    list_lambdas(entry, lambdas, 0);
    g_array_sort(lambdas, in_source_order);
    for (guint i = 0; i < lambdas->len; i++)
        known_at(names, scope->file, g_array_index(lambdas, struct lambda, i).offset)
            ->lambda_number = i + 1;
}

/* For an entry that has no name. NULL unless it is a namespace or a class. */
static char *stand_in_name(struct entry_names *names, struct entry entry, struct known *scope)
{
    const Dwarf_Half tag = entry_tag(entry);
    if (tag == DW_TAG_namespace)
        return g_strdup(ANONYMOUS_NAMESPACE);
    if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type && tag != DW_TAG_union_type)
        return NULL;
    number_lambdas(names, scope);
    const uint32_t number = known_at(names, entry.file, entry_offset(entry))->lambda_number;
    return number ? g_strdup_printf("{lambda#%u}", number) : g_strdup("{unnamed type}");
}

static const char *name_of(struct entry_names *names, struct known *known, unsigned depth);

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_SCOPE
static char *build_name(struct entry_names *names, const struct known *known, unsigned depth)
{
    auto_entry entry = entry_at(known->file, known->offset);
    if (!entry.die || known->offset == entry_unit_offset(entry))
        return NULL;
    /* Only the first declaration stands in the scope. */
    const char *own = NULL;
    for (int links = 0; links < MAX_ORIGIN_LINKS; links++) {
        const char *mangled = entry_linkage_name(entry);
        if (mangled && entry_tag(entry) == DW_TAG_subprogram) {
            g_autofree char *whole = demangle(mangled);
            return name_without_return_type(whole);
        }
        own = own ? own : entry_string(entry, DW_AT_name);
        const struct entry origin = entry_origin(entry);
        if (!origin.die)
            break;
        entry_release(&entry);
        entry = origin;
    }
    struct known *scope = scope_of(names, entry);
    g_autofree char *last = own ? g_strdup(own) : stand_in_name(names, entry, scope);
    const char *outer = last && depth < DEEPEST_SCOPE ? name_of(names, scope, depth + 1) : NULL;
    return outer ? g_strconcat(outer, "::", last, NULL) : g_steal_pointer(&last);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_SCOPE
static const char *name_of(struct entry_names *names, struct known *known, unsigned depth)
{
    if (!known->is_named) {
        known->is_named = true;
        known->name = build_name(names, known, depth);
    }
    return known->name;
}

const char *entry_names_find(struct entry_names *names, struct dwarf_file *file, uint64_t offset)
{
    return name_of(names, known_at(names, file, offset), 0);
}
