#include "analyzer/analysis/lookup.h"

#include "analyzer/view/labels.h"
#include "common/host/text.h"

enum { MOST_CHOICES_LISTED = 8 };

/* A C function whose brief name is another goes by the C library's public name. */
static const char *known_name(const struct function *function)
{
    return strpbrk(function->name, ":(<[") ? function->name : function->brief_name;
}

static bool is_exactly(const struct function *function, const char *name)
{
    return strcmp(function->name, name) == 0 || strcmp(known_name(function), name) == 0 ||
           strcmp(function->label, name) == 0 ||
           (function->aliases &&
            g_ptr_array_find_with_equal_func(function->aliases, name, g_str_equal, NULL)) ||
           (function->symbol && g_strcmp0(function->symbol->name, name) == 0);
}

/* The length of a demangled name without its parameters and what follows them. */
static size_t length_before_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    for (int depth = 0; at && at > name && !strpbrk(strrchr(name, ')'), ">:"); at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return (size_t)(at - name);
    }
    return strlen(name);
}

/* What comes before `name`, if the function's name ends so but for its parameters; else NULL. */
static const char *end_of_scope(const struct function *function, const char *name)
{
    const size_t whole = length_before_parameters(function->name), part = strlen(name);
    const char *start = function->name + whole - MIN(part, whole);
    return part && part <= whole && strncmp(start, name, part) == 0 ? start : NULL;
}

static bool lacks_only_parameters(const struct function *function, const char *name)
{
    return end_of_scope(function, name) == function->name;
}

static bool is_briefly(const struct function *function, const char *name)
{
    return strcmp(function->brief_name, name) == 0;
}

static bool lacks_its_scope(const struct function *function, const char *name)
{
    const char *end = end_of_scope(function, name);
    return end && end > function->name && (end[-1] == ':' || end[-1] == ' ');
}

static bool contains(const struct function *function, const char *name)
{
    return *name && strstr(function->name, name);
}

static bool shows(const struct function *function, const char *name)
{
    return *name && (strstr(function->label, name) || strstr(function->brief_name, name));
}

/* Those that pass the first test that any passes. */
static GPtrArray *candidates(const struct view *view, const char *name)
{
    static bool (*const tests[])(const struct function *, const char *) = {is_exactly,
                                                                           function_is_shown_as,
                                                                           lacks_only_parameters,
                                                                           is_briefly,
                                                                           lacks_its_scope,
                                                                           function_ends_as,
                                                                           contains,
                                                                           shows};
    GPtrArray *found = g_ptr_array_new();
    for (size_t test = 0; test < G_N_ELEMENTS(tests) && !found->len; test++)
        for (guint i = 0; i < view->functions->len; i++)
            if (!((const struct function *)view->functions->pdata[i])->is_replaced &&
                tests[test](view->functions->pdata[i], name))
                g_ptr_array_add(found, view->functions->pdata[i]);
    return found;
}

/* Such as the instances of one template, or the variants of one constructor. */
static bool are_one_in_the_source(const GPtrArray *found)
{
    const struct function *first = found->pdata[0];
    for (guint i = 0; i < found->len; i++) {
        const struct function *function = found->pdata[i];
        if (!function->declared.file || function->declared.line != first->declared.line ||
            strcmp(function->declared.file->name, first->declared.file->name) != 0 ||
            strcmp(function->brief_name, first->brief_name) != 0)
            return false;
    }
    return true;
}

static bool has_one_name(const GPtrArray *found, const char *name, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < found->len; i++) {
        const struct function *function = found->pdata[i];
        if (g_hash_table_add(names, (char *)known_name(function)) &&
            g_hash_table_size(names) <= MOST_CHOICES_LISTED)
            g_string_append_printf(list, i ? ", '%s'" : "'%s'", function->label);
    }
    return g_hash_table_size(names) == 1 ||
           fail(error, FAILURE_USAGE, "'%s' could mean %u functions; choose one: %s%s", name,
                g_hash_table_size(names), list->str,
                g_hash_table_size(names) > MOST_CHOICES_LISTED ? ", ..." : "");
}

static void suggest(const struct view *view, const char *name, GError **error)
{
    g_autofree const char **names = g_new(const char *, view->functions->len);
    for (guint i = 0; i < view->functions->len; i++)
        names[i] = ((const struct function *)view->functions->pdata[i])->brief_name;
    const char *nearest = text_nearest(name, names, view->functions->len);
    if (nearest)
        fail(error, FAILURE_USAGE, "no function '%s' was sampled; did you mean '%s'?", name,
             nearest);
    else
        fail(error, FAILURE_USAGE, "no function '%s' was sampled; -functions lists those that were",
             name);
}

GPtrArray *find_functions(const struct view *view, const char *name, GError **error)
{
    g_autoptr(GPtrArray) found = candidates(view, name);
    if (!found->len)
        suggest(view, name, error);
    return found->len && (are_one_in_the_source(found) || has_one_name(found, name, error))
               ? g_steal_pointer(&found)
               : NULL;
}

char *function_argument(const struct view *view, const struct function *function)
{
    g_autofree char *shortest = name_in_style(function->name, NULL, NAMES_SHORT);
    const char *const texts[] = {function->brief_name, shortest, function->label};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GPtrArray) found = candidates(view, texts[i]);
        if (found->len == 1 && found->pdata[0] == function)
            return g_strdup(texts[i]);
    }
    g_autofree char *placed =
        function->object ? g_strdup_printf("%s (<%s>)", function->label, function->object->name)
                         : g_strdup(function->label);
    g_autoptr(GPtrArray) found = candidates(view, placed);
    return found->len == 1 ? g_steal_pointer(&placed) : g_strdup(function->label);
}
