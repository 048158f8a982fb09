#include "analyzer/reports/grouping.h"

#include "analyzer/analysis/repeats.h"
#include "analyzer/reports/reports.h"

static guint hash_key(const void *element)
{
    const struct group_key *key = element;
    return (guint)mix64(mix64(mix64((uintptr_t)key->owner) + (uintptr_t)key->part) + key->number);
}

static gboolean equal_keys(const void *a, const void *b)
{
    const struct group_key *x = a, *y = b;
    return x->owner == y->owner && x->part == y->part && x->number == y->number;
}

GHashTable *group_table_new(void)
{
    return g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
}

bool group_by_line(const struct frame *frame, struct group_key *key, const void *context)
{
    (void)context;
    *key = (struct group_key){frame->function, frame->place.file, frame->place.line};
    return true;
}

uint32_t grouping_find(const struct grouping *groups, struct group_key key)
{
    void *number;
    return g_hash_table_lookup_extended(groups->numbers, &key, NULL, &number)
               ? GPOINTER_TO_UINT(number)
               : groups->first_frames->len;
}

struct grouping *grouping_measure(const struct profile *profile, const struct view *view,
                                  frame_classifier *classify, const void *context)
{
    struct grouping *groups = g_new(struct grouping, 1);
    *groups = (struct grouping){.numbers = group_table_new(),
                                .first_frames = g_ptr_array_new(),
                                .width = profile->tree->width,
                                .group_of_frame = g_new(uint32_t, view->frames->len)};
    uint32_t *group_of_frame = groups->group_of_frame;
    for (guint i = 0; i < view->frames->len; i++) {
        struct group_key key = {0};
        group_of_frame[i] =
            classify(view_frame(view, i), &key, context) ? grouping_find(groups, key) : NO_GROUP;
        if (group_of_frame[i] == groups->first_frames->len) {
            g_hash_table_insert(groups->numbers, g_memdup2(&key, sizeof key),
                                GUINT_TO_POINTER(group_of_frame[i]));
            g_ptr_array_add(groups->first_frames, (void *)view_frame(view, i));
        }
    }
    groups->values = measure_groups(profile, view, group_of_frame, groups->first_frames->len + 1);
    return groups;
}

void grouping_free(struct grouping *groups)
{
    if (!groups)
        return;
    g_hash_table_unref(groups->numbers);
    g_ptr_array_unref(groups->first_frames);
    g_free(groups->values);
    g_free(groups->variances);
    g_free(groups->group_of_frame);
    g_free(groups);
}

struct grouping *grouping_for_rows(const struct analysis *analysis, const struct view *view,
                                   frame_classifier *classify, const void *context)
{
    struct grouping *groups = grouping_measure(analysis_profile(analysis), view, classify, context);
    groups->variances =
        repeats_variances(analysis, view, groups->group_of_frame, groups->first_frames->len + 1);
    return groups;
}

struct row grouping_row(const struct grouping *groups, struct group_key key)
{
    return measured_row(groups->values, groups->variances, groups->width,
                        grouping_find(groups, key));
}
