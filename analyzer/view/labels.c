#include "analyzer/view/labels.h"

#include "analyzer/symbols/libc_names.h"
#include "analyzer/symbols/name_shortening.h"
#include "analyzer/symbols/name_tidying.h"
#include "analyzer/symbols/name_tokens.h"
#include "analyzer/view/lookalikes.h"

#include <inttypes.h>

/* A compiler may fold thousands of instances of a template. */
enum { MOST_ALIASES = 100 };

void function_add_alias(struct function *function, const char *symbol)
{
    if (function->aliases && function->aliases->len == MOST_ALIASES)
        return;
    g_autofree char *plain = without_clone_suffix(symbol), *name = demangle(plain);
    if (strcmp(name, function->name) == 0)
        return;
    function->aliases =
        function->aliases ? function->aliases : g_ptr_array_new_with_free_func(g_free);
    if (!g_ptr_array_find_with_equal_func(function->aliases, name, g_str_equal, NULL))
        g_ptr_array_add(function->aliases, g_steal_pointer(&name));
}

char *function_aliases(const struct function *function)
{
    if (!function->aliases)
        return NULL;
    GString *all = g_string_new(NULL);
    for (guint i = 0; i < function->aliases->len; i++)
        g_string_append_printf(all, i ? " | %s" : "%s", (const char *)function->aliases->pdata[i]);
    return g_string_free(all, false);
}

static void append_aliases(GString *text, const struct function *function, enum name_style style)
{
    g_autofree char *first = name_in_style(function->aliases->pdata[0], NULL, style);
    g_string_append_printf(text, " (or %s", first);
    if (function->aliases->len > 1)
        g_string_append_printf(text, ", or %u%s more", function->aliases->len - 1,
                               function->aliases->len == MOST_ALIASES ? "+" : "");
    g_string_append_c(text, ')');
}

static char *decorated(const char *name, const struct function *function, bool has_aliases,
                       enum name_style style)
{
    GString *text = g_string_new(name);
    if (function->qualifier)
        g_string_append_printf(text, " (%s)", function->qualifier);
    if (has_aliases)
        append_aliases(text, function, style);
    return g_string_free(text, false);
}

static const char *last_components(const char *path, unsigned count)
{
    for (const char *at = path + strlen(path); at > path; at--)
        if (at[-1] == '/' && !--count)
            return at;
    return path;
}

/* From the briefest way to tell namesakes apart to the surest. */
enum way { BY_FILE, BY_FOLDER, BY_PATH, BY_LINE, BY_UNIT, BY_ADDRESS, WAYS };

static char *describe(const struct function *function, enum way way)
{
    const struct source_file *file = function->declared.file;
    const struct symbol *symbol = function->symbol;
    if (function->parameters)
        return g_strdup(function->parameters);
    if (file && way <= BY_PATH)
        return g_strdup(way == BY_PATH ? file->path : last_components(file->path, way + 1));
    if (file && (way == BY_LINE || !symbol))
        return function->declared.line
                   ? g_strdup_printf("%s:%u", file->name, function->declared.line)
                   : g_strdup(file->name);
    if (!symbol)
        return g_strdup("inlined");
    if (function->object->identity->kind == MAPPING_KERNEL) /* exports must not have its address */
        return g_strdup_printf("%" PRIu64 " bytes", symbol->end - symbol->start);
    return way < BY_ADDRESS && symbol->unit.number
               ? g_strdup(symbol->unit.name)
               : g_strdup_printf("at 0x%" PRIx64, symbol->start);
}

/* Gives each the first description that none of the others has. */
static void qualify(struct function *const namesakes[], size_t count)
{
    for (enum way way = 0; way < WAYS; way++) {
        g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        for (size_t i = 0; i < count; i++) {
            char *text = describe(namesakes[i], way);
            g_hash_table_insert(uses, text,
                                g_hash_table_contains(uses, text) ? NULL : namesakes[i]);
        }
        for (size_t i = 0; i < count; i++) {
            g_autofree char *text = describe(namesakes[i], way);
            if (namesakes[i]->qualifier)
                continue;
            if (g_hash_table_lookup(uses, text))
                namesakes[i]->qualifier = g_steal_pointer(&text);
            else if (way == BY_ADDRESS) /* such as the instances of a generic function in Rust */
                namesakes[i]->qualifier = g_strdup_printf("%s#%zu", text, i + 1);
        }
    }
}

/* Source objects count as one, since their functions' files tell them apart. */
static uint32_t object_rank(const struct function *function)
{
    return function->object->is_source ? UINT32_MAX : function->object->index;
}

static int by_object_and_name(const void *a, const void *b)
{
    const struct function *x = *(const struct function *const *)a,
                          *y = *(const struct function *const *)b;
    return object_rank(x) != object_rank(y) ? (object_rank(x) < object_rank(y) ? -1 : 1)
                                            : strcmp(x->name, y->name);
}

static void qualify_namesakes(const struct view *view)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    for (guint i = 0; i < view->functions->len; i++) {
        struct function *function = view->functions->pdata[i];
        if (function->object && !function->is_replaced)
            g_ptr_array_add(sorted, function);
    }
    g_ptr_array_sort(sorted, by_object_and_name);
    struct function **all = (struct function **)sorted->pdata;
    for (guint first = 0, end; first < sorted->len; first = end) {
        for (end = first + 1; end < sorted->len && by_object_and_name(all + first, all + end) == 0;)
            end++;
        if (end - first > 1)
            qualify(all + first, end - first);
    }
}

/* Also sets the brief name. The machine view shows symbols, so it only shortens them. */
static struct draft draft_label(struct function *function, enum view_mode mode,
                                enum name_style style)
{
    if (function_is_in_script(function)) { /* its brackets are no template's */
        function->brief_name = g_strdup(function->name);
        return (struct draft){function, g_string_new(function->name),
                              decorated("", function, false, style), .is_renamed = false};
    }
    g_autofree char *public = libc_public_name(function->object, function->name),
                    *tidy = name_tidied(public ? public : function->name);
    function->brief_name = name_without_arguments(tidy);
    const bool shortens = style == NAMES_FITTED || style == NAMES_SHORT,
               is_renamed = public && shortens && mode != VIEW_MACHINE;
    g_autofree char *name =
        shortens ? name_shortened(mode == VIEW_MACHINE ? function->name : tidy, style)
                 : name_in_style(function->name, function->symbol ? function->symbol->name : NULL,
                                 style);
    const char *twin = is_renamed && libc_is_also_memmove(function->name) ? " (or memmove)" : "";
    return (struct draft){function, g_string_new(name),
                          decorated(twin, function, function->aliases, style),
                          .is_renamed = is_renamed};
}

void label_functions(struct view *view, enum name_style style)
{
    qualify_namesakes(view);
    g_autofree struct draft *drafts = g_new(struct draft, view->functions->len);
    for (guint i = 0; i < view->functions->len; i++)
        drafts[i] = draft_label(view->functions->pdata[i], view->mode, style);
    tell_lookalikes_apart(drafts, view->functions->len);
    for (guint i = 0; i < view->functions->len; i++) {
        struct function *function = view->functions->pdata[i];
        function->label = g_string_free(g_string_append(drafts[i].head, drafts[i].tail), false);
        g_free(drafts[i].tail);
        /* A perf map's last entry is far likelier than the others; a linker's choice is not. */
        function->export_name = decorated(
            function->name, function,
            function->aliases && function->object->identity->kind != MAPPING_ANONYMOUS, NAMES_LONG);
    }
}

/* A quick test that rules out most functions: every spelling has the last word of the brief name,
 * except that a lambda may go by its operator. */
static bool may_be_meant(const struct function *function, const char *text)
{
    const char *brief = function->brief_name, *end = brief + strlen(brief);
    while (end > brief && !g_ascii_isalpha(end[-1]))
        end--;
    const char *start = end;
    while (start > brief && g_ascii_isalpha(start[-1]))
        start--;
    return memmem(text, strlen(text), start, (size_t)(end - start)) ||
           (strstr(text, "operator()") && strstr(brief, "{lambda")) ||
           g_str_has_prefix(text, function->name) ||
           (function->symbol && function->symbol->name &&
            g_str_has_prefix(text, function->symbol->name));
}

/* Every way in which its name alone is shown. */
static GPtrArray *spellings_of(const struct function *function)
{
    GPtrArray *spellings = g_ptr_array_new_with_free_func(g_free);
    char *const wholes[] = {g_strdup(function->name), name_tidied(function->name)};
    for (size_t i = 0; i < G_N_ELEMENTS(wholes); i++) {
        g_ptr_array_add(spellings, wholes[i]);
        for (unsigned levels = 0; levels <= MOST_NAME_LEVELS; levels++)
            g_ptr_array_add(spellings, name_with_levels(wholes[i], levels));
    }
    g_ptr_array_add(spellings, name_shortened(wholes[1], NAMES_FITTED));
    if (function->symbol && function->symbol->name)
        g_ptr_array_add(spellings, g_strdup(function->symbol->name));
    char *public = libc_public_name(function->object, function->name);
    if (public)
        g_ptr_array_add(spellings, public);
    return spellings;
}

static const char *skip_in_brackets(const char *text, const char *before, const char *part,
                                    const char *after)
{
    g_autofree char *whole = part ? g_strconcat(" (", before, part, after, ")", NULL) : NULL;
    return whole && g_str_has_prefix(text, whole) ? text + strlen(whole) : text;
}

static bool may_follow_name(const struct function *function, const char *text)
{
    text = skip_in_brackets(skip_distinctions(function, text), "", function->qualifier, "");
    if (libc_is_also_memmove(function->name))
        text = skip_in_brackets(text, "or ", "memmove", "");
    if (function->aliases && g_str_has_prefix(text, " (or ")) {
        g_auto(name_tokens) tokens = name_tokens_of(text);
        text += tokens.ends[1];
    }
    /* The list of functions adds these to namesakes in different load objects. */
    const struct load_object *object = function->object;
    if (object) {
        text = skip_in_brackets(text, "<", object->name, ">");
        text = skip_in_brackets(text, "build ", object->identity->build_id, "");
        text = skip_in_brackets(text, "build ", object->identity->path, "");
    }
    return !*text;
}

bool function_is_shown_as(const struct function *function, const char *text)
{
    if (strcmp(function->label, text) == 0 ||
        (strcmp(text, "memmove") == 0 && strcmp(function->brief_name, "memcpy") == 0 &&
         libc_is_also_memmove(function->name)))
        return true;
    g_autoptr(GPtrArray) spellings = may_be_meant(function, text) ? spellings_of(function) : NULL;
    for (guint i = 0; spellings && i < spellings->len; i++)
        if (g_str_has_prefix(text, spellings->pdata[i]) &&
            may_follow_name(function, text + strlen(spellings->pdata[i])))
            return true;
    return false;
}

bool function_ends_as(const struct function *function, const char *text)
{
    g_autofree char *end = g_strconcat("::", text, NULL);
    g_autoptr(GPtrArray) spellings = may_be_meant(function, text) ? spellings_of(function) : NULL;
    for (guint i = 0; spellings && i < spellings->len; i++)
        if (g_str_has_suffix(spellings->pdata[i], end))
            return true;
    return g_str_has_suffix(function->brief_name, end);
}
