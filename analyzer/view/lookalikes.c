#include "analyzer/view/lookalikes.h"

#include "analyzer/symbols/name_shortening.h"
#include "analyzer/symbols/name_tidying.h"

enum { LONGEST_ARGUMENT = 100, MOST_ARGUMENTS = 4 };

#define WITH " [with "

static GHashTable *arguments_of(const struct function *function, bool is_tidied)
{
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *name = is_tidied ? name_tidied(function->name) : g_strdup(function->name);
    name_list_arguments(name, set);
    return set;
}

/* The one that the fewest have, and of those the shortest; NULL if all have all of them. */
static const char *rarest(GHashTable *arguments, GHashTable *uses, guint group_size)
{
    const char *best = NULL;
    guint fewest = group_size;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, arguments);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const char *argument = key;
        const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, argument));
        const size_t length = strlen(argument);
        if (length && length <= LONGEST_ARGUMENT &&
            (count < fewest ||
             (best && count == fewest &&
              (length != strlen(best) ? length < strlen(best) : strcmp(argument, best) < 0)))) {
            best = argument;
            fewest = count;
        }
    }
    return best;
}

static void count_use(void *argument, void *unused, void *uses)
{
    (void)unused;
    const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(uses, argument));
    g_hash_table_insert(uses, argument, GUINT_TO_POINTER(count + 1));
}

static void add_arguments(const GPtrArray *group, bool is_tidied)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    g_autoptr(GHashTable) uses = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < group->len; i++) {
        g_ptr_array_add(sets, arguments_of(((struct draft *)group->pdata[i])->function, is_tidied));
        g_hash_table_foreach(sets->pdata[i], count_use, uses);
    }
    for (guint i = 0; i < group->len; i++) {
        struct draft *draft = group->pdata[i];
        const char *argument = rarest(sets->pdata[i], uses, group->len);
        if (!argument)
            continue;
        g_string_truncate(draft->head, draft->head->len - draft->has_arguments);
        g_string_append_printf(draft->head, "%s%s]", draft->has_arguments ? "; " : WITH, argument);
        draft->has_arguments = true;
    }
}

static void add_own_names(const GPtrArray *group)
{
    for (guint i = 0; i < group->len; i++) {
        struct draft *draft = group->pdata[i];
        if (draft->is_renamed)
            g_string_append_printf(draft->head, " (%s)", draft->function->name);
    }
}

/* In a script, a space before the "#" would start a comment. */
static void add_numbers(const GPtrArray *group)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < group->len; i++) {
        struct draft *draft = group->pdata[i];
        char *name = draft->function->name;
        if (!g_hash_table_contains(numbers, name))
            g_hash_table_insert(numbers, name, GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
        g_string_append_printf(draft->head, " [#%u]",
                               GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name)));
    }
}

static bool has_several_names(const GPtrArray *group)
{
    const char *first = ((const struct draft *)group->pdata[0])->function->name;
    for (guint i = 1; i < group->len; i++)
        if (strcmp(((const struct draft *)group->pdata[i])->function->name, first) != 0)
            return true;
    return false;
}

/* Adds to `groups` an array for each label that several names among `drafts` have. */
static void find_groups(const GPtrArray *drafts, GPtrArray *groups)
{
    g_autoptr(GHashTable) by_label =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < drafts->len; i++) {
        struct draft *draft = drafts->pdata[i];
        g_autofree char *label = g_strconcat(draft->head->str, draft->tail, NULL);
        GPtrArray *group = g_hash_table_lookup(by_label, label);
        if (!group)
            g_hash_table_insert(by_label, g_steal_pointer(&label), group = g_ptr_array_new());
        g_ptr_array_add(group, draft);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, by_label);
    for (void *group; g_hash_table_iter_next(&iterator, NULL, &group);)
        if (has_several_names(group))
            g_ptr_array_add(groups, g_ptr_array_ref(group));
}

void tell_lookalikes_apart(struct draft drafts[], size_t count)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (!drafts[i].function->is_replaced)
            g_ptr_array_add(left, &drafts[i]);
    /* The last argument comes from the whole name, in case they differ in what tidying drops. */
    for (unsigned round = 0; left->len && round <= MOST_ARGUMENTS + 1; round++) {
        g_autoptr(GPtrArray) groups =
            g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
        find_groups(left, groups);
        g_ptr_array_set_size(left, 0);
        for (guint i = 0; i < groups->len; i++) {
            if (round == 0)
                add_own_names(groups->pdata[i]);
            else if (round <= MOST_ARGUMENTS)
                add_arguments(groups->pdata[i], round < MOST_ARGUMENTS);
            else
                add_numbers(groups->pdata[i]);
            g_ptr_array_extend(left, groups->pdata[i], NULL, NULL);
        }
    }
}

/* The length of the longest of the set that `text` starts with, before a "; " or a "]". */
static size_t argument_length(GHashTable *arguments, const char *text)
{
    for (size_t length = strnlen(text, LONGEST_ARGUMENT); length; length--) {
        g_autofree char *start =
            text[length] == ';' || text[length] == ']' ? g_strndup(text, length) : NULL;
        if (start && g_hash_table_contains(arguments, start))
            return length;
    }
    return 0;
}

const char *skip_distinctions(const struct function *function, const char *text)
{
    g_autofree char *own_name = g_strconcat(" (", function->name, ")", NULL);
    if (g_str_has_prefix(text, own_name))
        return text + strlen(own_name);
    if (!g_str_has_prefix(text, WITH))
        return text;
    g_autoptr(GHashTable) arguments = arguments_of(function, true);
    name_list_arguments(function->name, arguments);
    const char *at = text + strlen(WITH);
    for (size_t length; (length = argument_length(arguments, at)); at += length + strlen("; ")) {
        if (at[length] == ']')
            return at + length + 1;
        if (at[length + 1] != ' ')
            break;
    }
    return text;
}
