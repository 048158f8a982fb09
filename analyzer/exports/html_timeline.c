#include "analyzer/exports/html_timeline.h"

#include "analyzer/exports/wall_states.h"
#include "common/host/text.h"

#include <inttypes.h>

enum {
    FINEST_BIN = 1000000, /* nanoseconds */
    MOST_BINS = 2048,
    FEWEST_BINS = 128,
    MOST_LANES = 256,
    FEWEST_LANES = 16,
    MOST_TALLIES = 1500000,
};

/* A thread that was only idle has still had to start, which may get a sample or block it briefly.
 */
enum { MOST_SAMPLES_OF_IDLER = 1, MOST_BLOCKED_OF_IDLER = 10 * WAIT_PER_SAMPLE };

/* So few do not crowd the timeline, and one of them is often the main thread. */
enum { MOST_SEPARATE_IDLERS = 4 };

#define IDLERS_RANK (MOST_LANES + 1U)

struct lane {
    uint64_t samples, blocked, idle;
    uint32_t rank; /* 0 for the busiest; IDLERS_RANK for all that share the idle lane */
};

static void *begin(const struct analysis *analysis)
{
    (void)analysis;
    struct page_timeline *timeline = g_new(struct page_timeline, 1);
    *timeline = (struct page_timeline){.tallies = g_array_new(false, false, sizeof(struct tally)),
                                       .bin_nanoseconds = FINEST_BIN,
                                       .bin_count = 1,
                                       .crowded = 2 * MOST_TALLIES,
                                       .threads = thread_set_new(),
                                       .lanes = g_array_new(false, false, sizeof(struct lane))};
    return timeline;
}

static void discard(void *state)
{
    struct page_timeline *timeline = state;
    g_array_unref(timeline->tallies);
    g_hash_table_unref(timeline->threads);
    g_array_unref(timeline->lanes);
    g_free(timeline);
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
    const uint32_t keys[][2] = {{x->node, y->node},   {x->lane, y->lane},
                                {x->bin, y->bin},     {x->length, y->length},
                                {x->side, y->side},   {x->columns, y->columns},
                                {x->state, y->state}, {x->is_per_bin, y->is_per_bin}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return compare_numbers(keys[i][0], keys[i][1]);
    return 0;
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

static void add_tally(struct page_timeline *timeline, struct tally tally, uint64_t bin,
                      uint64_t length, uint64_t amount)
{
    tally.bin = (uint32_t)bin;
    tally.length = (uint32_t)length;
    tally.amount = amount;
    tally.is_per_bin &= length > 1;
    if (length && (amount || tally.samples))
        g_array_append_val(timeline->tallies, tally);
}

/* Deals `rate` for each unit from `from` to `until` to bins that are `width` units wide. */
static void spread(struct page_timeline *timeline, struct tally tally, uint64_t from,
                   uint64_t until, uint64_t width, uint64_t rate)
{
    const uint64_t first_whole = (from + width - 1) / width, last = until / width;
    tally.samples = 0;
    tally.is_per_bin = true;
    add_tally(timeline, tally, from / width, 1, rate * (MIN(first_whole * width, until) - from));
    if (last < first_whole)
        return;
    add_tally(timeline, tally, first_whole, last - first_whole, rate * width);
    add_tally(timeline, tally, last, 1, rate * (until - last * width));
}

static void widen_bins(struct page_timeline *timeline)
{
    timeline->bin_nanoseconds *= 2;
    timeline->bin_count = (timeline->bin_count + 1) / 2;
    g_autoptr(GArray) narrow = g_steal_pointer(&timeline->tallies);
    timeline->tallies = g_array_sized_new(false, false, sizeof(struct tally), narrow->len);
    for (guint i = 0; i < narrow->len; i++) {
        const struct tally tally = g_array_index(narrow, struct tally, i);
        const uint32_t end = tally.bin + tally.length;
        if (tally.is_per_bin)
            spread(timeline, tally, tally.bin, end, 2, tally.amount);
        else
            add_tally(timeline, tally, tally.bin / 2, (end + 1) / 2 - tally.bin / 2, tally.amount);
    }
}

/* Makes the bins reach that many nanoseconds into the run. */
static void reach(struct page_timeline *timeline, uint64_t elapsed)
{
    while (elapsed / timeline->bin_nanoseconds >= MOST_BINS)
        widen_bins(timeline);
    timeline->bin_count =
        MAX(timeline->bin_count, (uint32_t)(elapsed / timeline->bin_nanoseconds) + 1);
}

/* As -time has it: each part of a wait is where it was spent, and the wait counts wherever it has a
 * part. What it spent before the run began is put at the start. */
static void add_wait(struct page_timeline *timeline, struct tally tally,
                     const struct observed_sample *sample)
{
    const uint64_t width = timeline->bin_nanoseconds, until = sample->lasting_end,
                   from = excess(until, sample->weight);
    const uint64_t length = MAX((until + width - 1) / width - from / width, 1);
    add_tally(timeline, tally, from / width, length, length > 1 ? 0 : sample->weight);
    tally.samples = 0;
    if (length > 1) {
        spread(timeline, tally, from, until, width, 1);
        add_tally(timeline, tally, 0, 1, sample->weight - (until - from));
    }
    tally.columns = 1U << sample->unfinished_column;
    if (sample->unfinished_column != COLUMN_SAMPLES)
        add_tally(timeline, tally, from / width, length, sample->count);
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

static void observe(const struct observed_sample *sample, void *context)
{
    struct page_timeline *timeline = context;
    if (!image_has_single_samples(sample->image))
        return;
    reach(timeline, MAX(sample->elapsed, sample->lasting_end));
    const uint64_t bin = sample->elapsed / timeline->bin_nanoseconds;
    struct tally tally = {.node = sample->node,
                          .lane = lane_of(timeline, sample->thread),
                          .side = sample->image->process->side,
                          .columns = 1U << sample->column | sample->time_kind_columns,
                          .state = sample->state,
                          .samples = sample->count != 0};
    lane_at(timeline, tally.lane)->samples += sample->count != 0;
    if (sample->lasting_end)
        add_wait(timeline, tally, sample);
    else
        add_tally(timeline, tally, bin, 1, sample->weight);
    if (timeline->tallies->len >= timeline->crowded) {
        merge_tallies(timeline);
        if (timeline->tallies->len > MOST_TALLIES && timeline->bin_count > FEWEST_BINS)
            widen_bins(timeline);
        timeline->crowded = 2 * MAX(timeline->tallies->len, MOST_TALLIES);
    }
}

/* Takes wall out of `rest`, which has the untimed weights of the node. */
static void add_untimed_wall(struct page_timeline *timeline, const struct profile *profile,
                             uint32_t node, uint64_t *rest)
{
    const struct catalog *catalog = profile->catalog;
    const uint32_t wall = catalog->column_of[MEANS_WALL],
                   blocked = catalog->column_of[MEANS_WALL_BLOCKED];
    for (uint32_t side = 0; side < catalog->sides.count; side++, rest += catalog->sides.width) {
        struct tally tally = {node, NO_LANE, .side = side, .columns = 1U << wall | 1U << blocked,
                              .state = STATE_BLOCKED};
        add_tally(timeline, tally, 0, 1, rest[blocked]);
        tally.columns = 1U << wall;
        tally.state = rest[wall] ? state_at_node(profile, node) : STATE_RUNNING;
        add_tally(timeline, tally, 0, 1, excess(rest[wall], rest[blocked]));
        rest[wall] = rest[blocked] = 0;
    }
}

/* Whatever the tree has beyond the samples. The tallies are in the order of their nodes. */
static void add_untimed(struct page_timeline *timeline, const struct profile *profile)
{
    const struct tree *tree = profile->tree;
    const uint32_t side_width = profile->catalog->sides.width;
    const guint timed = timeline->tallies->len;
    guint next = 0;
    for (uint32_t node = 0; node < tree->count; node++) {
        uint64_t rest[MAX_COLUMNS];
        memcpy(rest, tree_weights(tree, node), tree->width * sizeof *rest);
        for (; next < timed && tally_at(timeline, next)->node == node; next++) {
            const struct tally *tally = tally_at(timeline, next);
            uint64_t *of_side = rest + (size_t)tally->side * side_width;
            add_to_columns(of_side, tally->columns,
                           -(tally->amount * (tally->is_per_bin ? tally->length : 1)));
            of_side[COLUMN_SAMPLES] -= tally->samples;
        }
        if (profile->catalog->column_of[MEANS_WALL])
            add_untimed_wall(timeline, profile, node, rest);
        for (uint32_t column = 0; column < tree->width; column++)
            add_tally(timeline,
                      (struct tally){.node = node,
                                     .lane = NO_LANE,
                                     .side = column / side_width,
                                     .columns = 1U << column % side_width},
                      0, 1, rest[column]);
    }
}

/* From the totals, which also have the idle time that no sample shows. */
static void note_waits(struct page_timeline *timeline, const struct profile *profile)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, timeline->threads);
    for (const struct thread_totals *known; g_hash_table_iter_next(&each, (void **)&known, NULL);) {
        const struct thread_totals *whole = g_hash_table_lookup(profile->threads, known);
        if (!whole) /* a run that is still being recorded may have grown since */
            continue;
        lane_at(timeline, known->number)->blocked = whole->states.time[STATE_BLOCKED];
        lane_at(timeline, known->number)->idle = whole->states.time[STATE_IDLE];
    }
}

static uint64_t activity_of(const struct lane *lane)
{
    return lane->samples * WAIT_PER_SAMPLE + lane->blocked;
}

static int busiest_first(const void *a, const void *b)
{
    return compare_numbers(activity_of(*(const struct lane *const *)b),
                           activity_of(*(const struct lane *const *)a));
}

static bool was_only_idle(const struct lane *lane)
{
    return lane->samples <= MOST_SAMPLES_OF_IDLER && lane->blocked <= MOST_BLOCKED_OF_IDLER &&
           lane->idle > activity_of(lane);
}

/* Until the lanes are listed, a tally's lane is a rank. Returns how many threads are not in the
 * idle lane. */
static uint32_t rank_lanes(struct page_timeline *timeline)
{
    guint idlers = 0;
    for (guint i = 0; i < timeline->lanes->len; i++)
        idlers += was_only_idle(lane_at(timeline, i));
    g_autoptr(GPtrArray) ranking = g_ptr_array_new();
    for (guint i = 0; i < timeline->lanes->len; i++) {
        lane_at(timeline, i)->rank = IDLERS_RANK;
        if (idlers <= MOST_SEPARATE_IDLERS || !was_only_idle(lane_at(timeline, i)))
            g_ptr_array_add(ranking, lane_at(timeline, i));
    }
    g_ptr_array_sort(ranking, busiest_first);
    for (guint i = 0; i < ranking->len; i++)
        ((struct lane *)ranking->pdata[i])->rank = MIN(i, MOST_LANES);
    for (guint i = 0; i < timeline->tallies->len; i++)
        if (tally_at(timeline, i)->lane != NO_LANE)
            tally_at(timeline, i)->lane = lane_at(timeline, tally_at(timeline, i)->lane)->rank;
    return ranking->len;
}

/* Returns how many of the ranked threads keep a lane of their own. The others share the next. */
static uint32_t shrink_to_fit(struct page_timeline *timeline, uint32_t ranked)
{
    for (uint32_t own = MIN(ranked, MOST_LANES);;) {
        for (guint i = 0; i < timeline->tallies->len; i++)
            if (tally_at(timeline, i)->lane < IDLERS_RANK)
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

static json_t *describe_thread(const struct thread_totals *thread, const struct analysis *analysis)
{
    const struct catalog *catalog = analysis->catalog;
    const struct process *process = thread->process;
    const char *title = thread->tid == process_last_stream(process)->pid
                            ? disclosed_title(analysis, process)
                            : NULL;
    g_autofree char *disclosed = disclosed_thread_name(analysis, thread),
                    *name = text_printable(title ? title : disclosed);
    g_autofree char *side =
        catalog->sides.count > 1 ? g_strdup_printf("#%u ", process->side + 1) : g_strdup("");
    return json_pack("{s:o, s:o}", "name",
                     json_sprintf("%s%u:%u %s", side, process->index + 1, thread->number, name),
                     "detail",
                     json_sprintf("process %u, thread %u (%s, tid %" PRIu64 ")", process->index + 1,
                                  thread->number, name, thread->tid));
}

static void list_shared_lane(json_t *list, guint threads, const char *word, const char *detail)
{
    if (threads)
        json_array_append_new(list, json_pack("{s:o, s:s, s:b}", "name",
                                              json_sprintf("%u %s", threads, word), "detail",
                                              detail, "isShared", true));
}

/* In the order of -threads, which the tallies then follow. */
static json_t *list_lanes(struct page_timeline *timeline, const struct analysis *analysis,
                          uint32_t ranked, uint32_t own)
{
    json_t *list = json_array();
    uint32_t position_of_rank[IDLERS_RANK + 1] = {0};
    guint unseen_idlers = 0; /* they have no samples, so only the lane's name counts them */
    g_autoptr(GPtrArray) threads = profile_threads(analysis_profile(analysis));
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_totals *known =
            g_hash_table_lookup(timeline->threads, threads->pdata[i]);
        unseen_idlers +=
            !known && ((const struct thread_totals *)threads->pdata[i])->states.time[STATE_IDLE];
        if (!known || lane_at(timeline, known->number)->rank >= own)
            continue;
        position_of_rank[lane_at(timeline, known->number)->rank] = (uint32_t)json_array_size(list);
        json_array_append_new(list, describe_thread(threads->pdata[i], analysis));
    }
    position_of_rank[own] = (uint32_t)json_array_size(list);
    list_shared_lane(list, ranked - own, "more", "the least active threads, together");
    position_of_rank[IDLERS_RANK] = (uint32_t)json_array_size(list);
    const guint idlers = timeline->lanes->len - ranked;
    list_shared_lane(list, idlers ? idlers + unseen_idlers : 0, "idle",
                     "the threads that were only idle, together");
    for (guint i = 0; i < timeline->tallies->len; i++)
        if (tally_at(timeline, i)->lane != NO_LANE)
            tally_at(timeline, i)->lane = position_of_rank[tally_at(timeline, i)->lane];
    return list;
}

json_t *page_timeline_finish(struct page_timeline *timeline, const struct analysis *analysis,
                             const uint32_t *node_of)
{
    const struct profile *profile = analysis_profile(analysis);
    for (guint i = 0; i < profile->catalog->processes->len && timeline->lanes->len; i++) {
        const struct run *run =
            ((const struct process *)profile->catalog->processes->pdata[i])->run;
        reach(timeline, MAX(run->summary.elapsed, excess(run->last_heartbeat, run->start_time)));
    }
    merge_tallies(timeline);
    add_untimed(timeline, profile);
    for (guint i = 0; i < timeline->tallies->len; i++)
        tally_at(timeline, i)->node = node_of[tally_at(timeline, i)->node];
    note_waits(timeline, profile);
    const uint32_t ranked = rank_lanes(timeline);
    return list_lanes(timeline, analysis, ranked, shrink_to_fit(timeline, ranked));
}

const struct gatherer page_timeline_gatherer = {begin, observe, discard};
