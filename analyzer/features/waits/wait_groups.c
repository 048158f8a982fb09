#include "analyzer/features/waits/wait_groups.h"

/* A worker may have several subjects at one stack, but a search must not grow with their number. */
enum { GROUPS_PER_STACK = 8 };

struct group {
    GPtrArray *subjects;
    GHashTable *waiters; /* a set of threads */
};

static void free_group(void *element)
{
    struct group *group = element;
    g_ptr_array_unref(group->subjects);
    g_hash_table_unref(group->waiters);
    g_free(group);
}

static int by_time(const void *a, const void *b, void *column)
{
    const struct wait_subject *x = *(void *const *)a, *y = *(void *const *)b;
    const uint64_t first = x->values[GPOINTER_TO_UINT(column)],
                   second = y->values[GPOINTER_TO_UINT(column)];
    return first != second ? (first < second) - (first > second)
                           : strcmp(x->name.identity, y->name.identity);
}

/* NULL if nobody waited. */
static const struct use *longest_use(const struct wait_subject *subject, uint32_t column)
{
    const struct use *longest = NULL;
    for (guint i = 0; i < subject->uses->len; i++) {
        const struct use *use = subject->uses->pdata[i];
        longest = use->values[column] > (longest ? longest->values[column] : 0) ? use : longest;
    }
    return longest;
}

static void add_all(GHashTable *set, GHashTable *more)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, more);
    for (void *thread; g_hash_table_iter_next(&all, &thread, NULL);)
        g_hash_table_add(set, thread);
}

static bool overlap(GHashTable *few, GHashTable *many)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, few);
    for (void *thread; g_hash_table_iter_next(&all, &thread, NULL);)
        if (g_hash_table_contains(many, thread))
            return true;
    return false;
}

/* The struct group of the subject's pool that have waited at that stack. */
static GPtrArray *groups_at(GHashTable *by_stack, const struct wait_subject *subject,
                            const struct use *use)
{
    g_autofree char *key = g_strconcat(subject->name.pool, "\n", use->key, NULL);
    GPtrArray *groups = g_hash_table_lookup(by_stack, key);
    if (!groups)
        g_hash_table_insert(by_stack, g_steal_pointer(&key), groups = g_ptr_array_new());
    return groups;
}

static void place(GPtrArray *groups, GHashTable *by_stack, struct wait_subject *subject,
                  uint32_t column)
{
    g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < subject->uses->len; i++)
        if (((const struct use *)subject->uses->pdata[i])->values[column])
            add_all(waiters, ((const struct use *)subject->uses->pdata[i])->threads);
    const GPtrArray *candidates = groups_at(by_stack, subject, longest_use(subject, column));
    struct group *group = NULL;
    for (guint i = 0; i < candidates->len && !group; i++)
        if (!overlap(waiters, ((const struct group *)candidates->pdata[i])->waiters))
            group = candidates->pdata[i];
    if (!group) {
        g_ptr_array_add(groups, group = g_new(struct group, 1));
        *group = (struct group){g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
    }
    g_ptr_array_add(group->subjects, subject);
    add_all(group->waiters, waiters);
    for (guint i = 0; i < subject->uses->len; i++) {
        const struct use *use = subject->uses->pdata[i];
        GPtrArray *here = use->values[column] ? groups_at(by_stack, subject, use) : NULL;
        if (here && here->len < GROUPS_PER_STACK && !g_ptr_array_find(here, group, NULL))
            g_ptr_array_add(here, group);
    }
}

static struct wait_subject *join(struct wait_tally *tally, const GPtrArray *subjects)
{
    const struct subject_name *first = &((const struct wait_subject *)subjects->pdata[0])->name;
    const char *label = chunk_format(tally->naming.texts, "%u %s", subjects->len, first->pool);
    struct wait_subject *joined =
        wait_subject_new(tally, (struct subject_name){.name = label, first->kind, label});
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < subjects->len; i++) {
        const struct wait_subject *subject = subjects->pdata[i];
        idleness_add(&joined->idleness, subject->idleness);
        add_values(joined->values, subject->values, tally->catalog->width);
        for (guint j = 0; j < subject->uses->len; j++) {
            const struct use *part = subject->uses->pdata[j];
            struct use *use = wait_subject_use(tally, uses, joined, part);
            add_values(use->values, part->values, tally->catalog->width);
            add_all(use->threads, part->threads);
            idleness_add(&use->idleness, part->idleness);
        }
    }
    g_ptr_array_add(tally->groups, joined);
    return joined;
}

GPtrArray *wait_groups_of(struct wait_tally *tally)
{
    const uint32_t column = tally->column_of[0];
    GPtrArray *shown = g_ptr_array_new();
    g_autoptr(GPtrArray) pooled = g_ptr_array_new();
    for (guint i = 0; i < tally->subjects->len; i++) {
        struct wait_subject *subject = tally->subjects->pdata[i];
        g_ptr_array_add(subject->name.pool && longest_use(subject, column) ? pooled : shown,
                        subject);
    }
    g_ptr_array_sort_with_data(pooled, by_time, GUINT_TO_POINTER(column));
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) by_stack =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < pooled->len; i++)
        place(groups, by_stack, pooled->pdata[i], column);
    for (guint i = 0; i < groups->len; i++) {
        GPtrArray *subjects = ((const struct group *)groups->pdata[i])->subjects;
        if (subjects->len < SMALLEST_GROUP)
            g_ptr_array_extend(shown, subjects, NULL, NULL);
        else
            g_ptr_array_add(shown, join(tally, subjects));
    }
    return shown;
}
