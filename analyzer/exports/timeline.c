#include "analyzer/exports/timeline.h"

/* Until the stacks are known, `stack` is the profile's node. */
static void keep(const struct observed_sample *observed, void *samples)
{
    if (!image_has_single_samples(observed->image))
        return;
    const struct timed_sample sample = {observed->image->process,
                                        observed->thread->key,
                                        observed->weight,
                                        observed->state == STATE_RUNNING ? observed->elapsed
                                                                         : observed->lasting_end,
                                        observed->phase,
                                        observed->node,
                                        observed->column,
                                        observed->time_kind_columns,
                                        !observed->count,
                                        observed->state};
    g_array_append_val((GArray *)samples, sample);
}

static int by_thread(const struct timed_sample *x, const struct timed_sample *y)
{
    if (x->process != y->process)
        return x->process->index < y->process->index ? -1 : 1;
    return (x->thread_key > y->thread_key) - (x->thread_key < y->thread_key);
}

static int by_thread_and_time(const void *a, const void *b)
{
    const struct timed_sample *x = a, *y = b;
    const int order = by_thread(x, y);
    return order ? order : (x->elapsed > y->elapsed) - (x->elapsed < y->elapsed);
}

struct amounts timed_sample_amounts(const struct timed_sample *sample)
{
    struct amounts amounts = {0};
    add_to_columns(amounts.value, sample->time_kind_columns | 1U << sample->column, sample->weight);
    amounts.value[COLUMN_SAMPLES] = !sample->is_further;
    return amounts;
}

static void *begin(const struct analysis *analysis)
{
    (void)analysis;
    return g_array_new(false, false, sizeof(struct timed_sample));
}

const struct gatherer timeline_gatherer = {begin, keep, (GDestroyNotify)g_array_unref};

struct timeline *timeline_load(const struct analysis *analysis)
{
    GArray *samples = analysis_gather(analysis, &timeline_gatherer);
    GArray *tracks = g_array_new(false, false, sizeof(struct track));
    const struct profile *profile = analysis_profile(analysis);
    const struct view *view = analysis_view(analysis, true);
    g_autofree uint32_t *stack_of_node = NULL;
    struct tree *stacks = frame_tree_new(profile, view, &stack_of_node);
    g_array_sort(samples, by_thread_and_time);
    for (guint i = 0; i < samples->len; i++) {
        struct timed_sample *sample = &g_array_index(samples, struct timed_sample, i);
        const struct amounts amounts = timed_sample_amounts(sample);
        sample->stack = stack_of_node[sample->stack];
        uint64_t *rest = tree_weights(stacks, sample->stack) + sample->process->first_column;
        for (uint32_t column = 0; column < analysis->catalog->sides.width; column++)
            rest[column] -= amounts.value[column];
        if (!i || by_thread(sample - 1, sample)) {
            const struct track track = {
                thread_set_find(profile->threads, sample->process, sample->thread_key), sample, 0};
            g_array_append_val(tracks, track);
        }
        g_array_index(tracks, struct track, tracks->len - 1).count++;
    }
    return g_memdup2(&(struct timeline){view, stacks, samples, tracks}, sizeof(struct timeline));
}

void timeline_free(struct timeline *loaded)
{
    tree_free(loaded->stacks);
    g_array_unref(loaded->samples);
    g_array_unref(loaded->tracks);
    g_free(loaded);
}
