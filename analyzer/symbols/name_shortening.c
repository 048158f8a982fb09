#include "analyzer/symbols/name_shortening.h"

#include "analyzer/symbols/name_tokens.h"

/* Inside a list of arguments, every bracket but a lambda's counts as a level. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_GROUP
static void append_levels(GString *out, const struct name_tokens *name, uint32_t at, uint32_t end,
                          unsigned levels, bool is_in_list)
{
    for (; at < end; at = name->ends[at]) {
        const uint32_t last = name->ends[at] - 1;
        if (!name->is_group[at] || last == at + 1) {
            name_copy(out, name, at, last + 1);
            continue;
        }
        const bool is_list =
            name_has_arguments_at(name, at) || (is_in_list && strchr("<(", name->text[at]));
        g_string_append_c(out, name->text[at]);
        if (is_list && !levels)
            g_string_append(out, "...");
        else
            append_levels(out, name, at + 1, last, levels - is_list, is_in_list || is_list);
        g_string_append_c(out, name->text[last]);
    }
}

static char *part_with_levels(const struct name_tokens *name, uint32_t at, uint32_t end,
                              unsigned levels)
{
    GString *out = g_string_new(NULL);
    append_levels(out, name, at, end, levels, false);
    return g_string_free(out, false);
}

char *name_with_levels(const char *text, unsigned levels)
{
    g_auto(name_tokens) name = name_tokens_of(text);
    return part_with_levels(&name, 0, name.length, levels);
}

static void append_bare(GString *out, const struct name_tokens *name, uint32_t at, uint32_t end);

static uint32_t skip_reference(const struct name_tokens *name, uint32_t at)
{
    static const char *const prefixes[] = {"&", "&", "*const ", "*", "mut ", "dyn "};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        at += name_has_at(name, at, prefixes[i]) ? (uint32_t)strlen(prefixes[i]) : 0;
    return at;
}

/* Whether a Rust type is no more than a parameter such as T, &T or [T]. */
static bool is_placeholder(const struct name_tokens *name, uint32_t at, uint32_t end)
{
    return name_find(name, at, end, "::") == end &&
           !g_ascii_islower(name->text[skip_reference(name, at)]);
}

/* For "<Type as Trait>", "<impl Trait for Type>", "<impl Type>" or "<Type>": the type, or else the
 * trait, or else the module that has been written already. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_GROUP
static void append_implementer(GString *out, const struct name_tokens *name, uint32_t at)
{
    const bool is_impl = name_has_at(name, at, "<impl ");
    const char *link = is_impl ? " for " : " as ";
    const uint32_t end = name->ends[at] - 1, left = at + (is_impl ? (uint32_t)strlen("<impl ") : 1),
                   middle = name_find(name, left, end, link);
    const uint32_t right = MIN(end, middle + (uint32_t)strlen(link));
    const bool has_trait = middle < end;
    if (is_impl && !has_trait && is_placeholder(name, left, end)) {
        g_string_truncate(out, MAX(out->len, 2) - 2);
        return;
    }
    const bool takes_right = has_trait && (is_impl ? !is_placeholder(name, right, end)
                                                   : is_placeholder(name, left, middle));
    const uint32_t start = skip_reference(name, takes_right ? right : left);
    append_bare(g_string_truncate(out, 0), name, start,
                name_find(name, start, takes_right ? end : middle, " + "));
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_GROUP
static void append_bare(GString *out, const struct name_tokens *name, uint32_t at, uint32_t end)
{
    for (const uint32_t start = at; at < end;) {
        uint32_t next = name->ends[at];
        if (name_has_at(name, at, ANONYMOUS_NAMESPACE "::")) {
            next += 2;
        } else if (name_has_at(name, at, "::") && name_has_arguments_at(name, at + 2)) {
            next = name->ends[at + 2];
        } else if (name_has_at(name, at, " <") && name_has_arguments_at(name, at + 1)) {
            next = name->ends[at + 1];
        } else if (at > start && name_has_arguments_at(name, at)) {
            next = name_skip_qualifiers(name, next);
        } else if (name_opens(name, at, '<') && name_has_at(name, next, "::")) {
            append_implementer(out, name, at);
        } else if (name_opens(name, at, '(')) {
            append_bare(g_string_append_c(out, '('), name, at + 1, next - 1);
            g_string_append_c(out, ')');
        } else {
            name_copy(out, name, at, next);
        }
        at = next;
    }
}

char *name_without_arguments(const char *text)
{
    g_auto(name_tokens) name = name_tokens_of(text);
    GString *out = g_string_new(NULL);
    append_bare(out, &name, 0, name.length);
    return g_string_free(out->len ? out : g_string_assign(out, text), false);
}

void name_list_arguments(const char *text, GHashTable *set)
{
    g_auto(name_tokens) name = name_tokens_of(text);
    for (uint32_t at = 0; at < name.length; at = name.is_group[at] ? at + 1 : name.ends[at]) {
        const uint32_t last = name.ends[at] - 1, as = name_opens(&name, at, '<')
                                                          ? name_find(&name, at + 1, last, " as ")
                                                          : last;
        if (as < last)
            g_hash_table_add(set, part_with_levels(&name, as + (uint32_t)strlen(" as "), last, 0));
        if (!name_has_arguments_at(&name, at))
            continue;
        g_hash_table_add(set, part_with_levels(&name, at, last + 1, 1));
        for (uint32_t start = at + 1, comma; start < last; start = comma + 1) {
            comma = name_find(&name, start, last, ",");
            g_hash_table_add(set, g_strstrip(part_with_levels(&name, start, comma, 0)));
        }
    }
}
