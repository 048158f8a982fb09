#include "analyzer/exports/html_timeline.h"

#include "common/text.h"

#include <inttypes.h>

enum {
    FINEST_BIN = 1000000, /* nanoseconds */
    MOST_BINS = 2048,
    FEWEST_BINS = 128,
    MOST_LANES = 256,
    FEWEST_LANES = 16,
    MOST_TALLIES = 1500000,
};

struct lane {
    uint64_t samples;
    uint32_t rank; /* 0 for the busiest */
};

void page_timeline_init(struct page_timeline *timeline)
{
    *timeline = (struct page_timeline){.tallies = g_array_new(false, false, sizeof(struct tally)),
                                       .bin_nanoseconds = FINEST_BIN,
                                       .bin_count = 1,
                                       .crowded = 2 * MOST_TALLIES,
                                       .threads = thread_set_new(),
                                       .lanes = g_array_new(false, false, sizeof(struct lane))};
}

void page_timeline_clear(struct page_timeline *timeline)
{
    g_array_unref(timeline->tallies);
    g_hash_table_unref(timeline->threads);
    g_array_unref(timeline->lanes);
}

static struct tally *tally_at(const struct page_timeline *timeline, guint index)
{
    return &g_array_index(timeline->tallies, struct tally, index);
}

static struct lane *lane_at(const struct page_timeline *timeline, guint index)
{
    return &g_array_index(timeline->lanes, struct lane, index);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_tallies(const void *a, const void *b)
{
    const struct tally *x = a, *y = b;
    return x->node != y->node   ? compare_numbers(x->node, y->node)
           : x->lane != y->lane ? compare_numbers(x->lane, y->lane)
           : x->bin != y->bin   ? compare_numbers(x->bin, y->bin)
                                : compare_numbers(x->column, y->column);
}

static void merge_tallies(struct page_timeline *timeline)
{
    g_array_sort(timeline->tallies, compare_tallies);
    guint kept = 0;
    for (guint i = 0; i < timeline->tallies->len; i++) {
        const struct tally *tally = tally_at(timeline, i);
        if (kept && compare_tallies(tally_at(timeline, kept - 1), tally) == 0) {
            tally_at(timeline, kept - 1)->samples += tally->samples;
            tally_at(timeline, kept - 1)->amount += tally->amount;
        } else {
            *tally_at(timeline, kept++) = *tally;
        }
    }
    g_array_set_size(timeline->tallies, kept);
}

static void widen_bins(struct page_timeline *timeline)
{
    timeline->bin_nanoseconds *= 2;
    timeline->bin_count = (timeline->bin_count + 1) / 2;
    for (guint i = 0; i < timeline->tallies->len; i++)
        tally_at(timeline, i)->bin /= 2;
}

static uint32_t lane_of(struct page_timeline *timeline, const struct thread_totals *thread)
{
    struct thread_totals *known = g_hash_table_lookup(timeline->threads, thread);
    if (!known) {
        known = g_memdup2(thread, sizeof *thread);
        known->number = timeline->lanes->len;
        g_hash_table_add(timeline->threads, known);
        g_array_append_val(timeline->lanes, ((struct lane){0}));
    }
    return known->number;
}

void page_timeline_observe(const struct observed_sample *sample, void *context)
{
    struct page_timeline *timeline = context;
    if (sample->image->process->experiment->tree) /* a merged sum has no time */
        return;
    while (sample->elapsed / timeline->bin_nanoseconds >= MOST_BINS)
        widen_bins(timeline);
    const uint32_t first_column = sample->image->process->first_column;
    struct tally tally = {.node = sample->node,
                          .lane = lane_of(timeline, sample->thread),
                          .bin = (uint32_t)(sample->elapsed / timeline->bin_nanoseconds),
                          .column = first_column + sample->column,
                          .samples = sample->count != 0,
                          .amount = sample->weight};
    timeline->bin_count = MAX(timeline->bin_count, tally.bin + 1);
    lane_at(timeline, tally.lane)->samples += sample->count != 0;
    g_array_append_val(timeline->tallies, tally);
    if (sample->time_kind_column != COLUMN_SAMPLES) {
        tally.column = first_column + sample->time_kind_column;
        tally.samples = 0;
        g_array_append_val(timeline->tallies, tally);
    }
    if (timeline->tallies->len >= timeline->crowded) {
        merge_tallies(timeline);
        if (timeline->tallies->len > MOST_TALLIES && timeline->bin_count > FEWEST_BINS)
            widen_bins(timeline);
        timeline->crowded = 2 * MAX(timeline->tallies->len, MOST_TALLIES);
    }
}

/* Whatever the tree has beyond the samples. The tallies are in the order of their nodes. */
static void add_untimed(struct page_timeline *timeline, const struct profile *profile)
{
    const struct tree *tree = profile->tree;
    const guint timed = timeline->tallies->len;
    guint next = 0;
    for (uint32_t node = 0; node < tree->count; node++) {
        uint64_t rest[MAX_COLUMNS];
        memcpy(rest, tree_weights(tree, node), tree->width * sizeof *rest);
        for (; next < timed && tally_at(timeline, next)->node == node; next++) {
            const struct tally *tally = tally_at(timeline, next);
            rest[tally->column] -= tally->amount;
            rest[tally->column - tally->column % profile->catalog->side_width] -= tally->samples;
        }
        for (uint32_t column = 0; column < tree->width; column++)
            if (rest[column])
                g_array_append_val(timeline->tallies,
                                   ((struct tally){node, NO_LANE, 0, column, 0, rest[column]}));
    }
}

static int busiest_first(const void *a, const void *b)
{
    return compare_numbers((*(const struct lane *const *)b)->samples,
                           (*(const struct lane *const *)a)->samples);
}

/* Until the lanes are listed, a tally's lane is a rank. */
static void rank_lanes(struct page_timeline *timeline)
{
    g_autoptr(GPtrArray) ranking = g_ptr_array_new();
    for (guint i = 0; i < timeline->lanes->len; i++)
        g_ptr_array_add(ranking, lane_at(timeline, i));
    g_ptr_array_sort(ranking, busiest_first);
    for (guint i = 0; i < ranking->len; i++)
        ((struct lane *)ranking->pdata[i])->rank = i;
    for (guint i = 0; i < timeline->tallies->len; i++)
        if (tally_at(timeline, i)->lane != NO_LANE)
            tally_at(timeline, i)->lane = lane_at(timeline, tally_at(timeline, i)->lane)->rank;
}

/* Returns how many threads keep a lane of their own. The others share the next. */
static uint32_t shrink_to_fit(struct page_timeline *timeline)
{
    for (uint32_t own = MIN(timeline->lanes->len, MOST_LANES);;) {
        for (guint i = 0; i < timeline->tallies->len; i++)
            if (tally_at(timeline, i)->lane != NO_LANE)
                tally_at(timeline, i)->lane = MIN(tally_at(timeline, i)->lane, own);
        merge_tallies(timeline);
        if (timeline->tallies->len <= MOST_TALLIES ||
            (timeline->bin_count <= FEWEST_BINS && own <= FEWEST_LANES))
            return own;
        if (timeline->bin_count > FEWEST_BINS)
            widen_bins(timeline);
        else
            own /= 2;
    }
}

static json_t *describe_thread(const struct thread_totals *thread, const struct catalog *catalog)
{
    const struct process *process = thread->process;
    g_autofree char *name = text_printable(thread->name);
    g_autofree char *side =
        catalog->sides > 1
            ? g_strdup_printf("#%u ", process->first_column / catalog->side_width + 1)
            : g_strdup("");
    return json_pack("{s:o, s:o}", "name",
                     json_sprintf("%s%u:%u %s", side, process->index + 1, thread->number, name),
                     "detail",
                     json_sprintf("process %u, thread %u (%s, tid %" PRIu64 ")", process->index + 1,
                                  thread->number, name, thread->tid));
}

/* In the order of -threads, which the tallies then follow. */
static json_t *list_lanes(struct page_timeline *timeline, const struct profile *profile,
                          uint32_t own)
{
    json_t *list = json_array();
    uint32_t position_of_rank[MOST_LANES + 1] = {0};
    g_autoptr(GPtrArray) threads = profile_threads(profile);
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_totals *known =
            g_hash_table_lookup(timeline->threads, threads->pdata[i]);
        if (!known || lane_at(timeline, known->number)->rank >= own)
            continue;
        position_of_rank[lane_at(timeline, known->number)->rank] = (uint32_t)json_array_size(list);
        json_array_append_new(list, describe_thread(threads->pdata[i], profile->catalog));
    }
    position_of_rank[own] = (uint32_t)json_array_size(list);
    if (timeline->lanes->len > own)
        json_array_append_new(list,
                              json_pack("{s:o, s:s}", "name",
                                        json_sprintf("%u more", timeline->lanes->len - own),
                                        "detail", "the threads with the fewest samples, together"));
    for (guint i = 0; i < timeline->tallies->len; i++)
        if (tally_at(timeline, i)->lane != NO_LANE)
            tally_at(timeline, i)->lane = position_of_rank[tally_at(timeline, i)->lane];
    return list;
}

json_t *page_timeline_finish(struct page_timeline *timeline, const struct profile *profile,
                             const uint32_t *node_of)
{
    merge_tallies(timeline);
    add_untimed(timeline, profile);
    for (guint i = 0; i < timeline->tallies->len; i++)
        tally_at(timeline, i)->node = node_of[tally_at(timeline, i)->node];
    rank_lanes(timeline);
    return list_lanes(timeline, profile, shrink_to_fit(timeline));
}
