/* The findings that show in when the threads ran, and how many did. */
#include "analyzer/analysis/blocking.h"
#include "analyzer/analysis/suggestions.h"
#include "analyzer/findings/trunk.h"
#include "analyzer/symbols/code_shapes.h"

#define SERIAL_SHARE 0.5    /* of the elapsed time */
#define PARALLEL_SHARE 0.05 /* of the samples, that other threads take in the user's code */
#define CROWD 4.0           /* threads that are ready to run, for each processor */

/* Threads that share a processor take turns several times in so many glimpses. */
enum { GLIMPSES_IN_WINDOW = 8, FEWEST_PARALLEL_WINDOWS = 2, FEWEST_WINDOWS = 8 };

static char *suggest_threads(const struct evidence *evidence)
{
    return suggest_report(evidence->analysis, (const char *[]){"-threads", NULL});
}

static double processors_of(const struct evidence *evidence)
{
    const struct experiment *experiment = evidence->analysis->catalog->experiments->pdata[0];
    return json_number_value(json_object_get(experiment->manifest.details, "processors"));
}

/* Another program may keep threads waiting too, but cannot make more of them than there are. */
static void find_oversubscribed(struct evidence *evidence, struct thread_times times)
{
    const double processors = processors_of(evidence),
                 ready = (double)(times.running + times.queued),
                 crowd = ready / (double)evidence->counted.elapsed,
                 percent = 100 * (double)times.queued / ready;
    if (!evidence->profile->glimpses.all || !evidence->counted.elapsed || processors < 1 ||
        crowd < CROWD * processors || has_finding(evidence, "gil") ||
        times.running < SHORTEST_JUDGED_RUN)
        return;
    state_finding(
        evidence,
        (struct finding){.kind = "oversubscribed",
                         portion_where(evidence, &evidence->cost, is_any_bill, NULL).frame,
                         percent,
                         g_strdup_printf("%.0f threads on average are ready to run on %.0f "
                                         "processor%s, and wait for one %.0f%% of the time",
                                         crowd, processors, processors > 1 ? "s" : "", percent),
                         "start about as many threads as there are processors",
                         suggest_threads(evidence)});
}

static bool is_in_own_code(const struct evidence *evidence, const struct glimpse *glimpse)
{
    return frame_is_own(bill_of_node(evidence->bills, glimpse->node)->own);
}

/* Some glimpses in a row. */
struct window {
    const struct glimpse *first, *end;
    uint32_t only_tid; /* 0 unless exactly one thread ran */
    bool is_parallel;  /* several of one process ran the user's code, and no mere collector */
};

static struct window window_at(const struct evidence *evidence, const struct process *process,
                               uint32_t index)
{
    const struct glimpses *glimpses = &evidence->profile->glimpses;
    struct window window = {.first = glimpses->all + index,
                            .end =
                                glimpses->all + MIN(index + GLIMPSES_IN_WINDOW, glimpses->count)};
    uint32_t last = 0, last_at_work = 0;
    bool has_several = false;
    for (const struct glimpse *glimpse = window.first; glimpse < window.end; glimpse++) {
        if (!glimpse->lot)
            continue;
        has_several |= last && last != glimpse->tid;
        last = glimpse->tid;
        if (glimpse->process != process || !is_in_own_code(evidence, glimpse))
            continue;
        window.is_parallel |= last_at_work && last_at_work != glimpse->tid;
        last_at_work = glimpse->tid;
    }
    window.only_tid = has_several ? 0 : last;
    return window;
}

/* Where the thread's lone work begins: the outermost loop that it is in, which is the one to share.
 */
static const struct frame *lone_frame(const struct evidence *evidence,
                                      const struct thread_totals *thread)
{
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < evidence->profile->glimpses.count; i += GLIMPSES_IN_WINDOW) {
        const struct window window = window_at(evidence, thread->process, i);
        for (const struct glimpse *glimpse = window.first; glimpse < window.end; glimpse++)
            if (window.only_tid == thread->tid && glimpse->lot)
                g_array_append_val(nodes, glimpse->node);
    }
    g_autoptr(GPtrArray) trunk = trunk_of(evidence, nodes);
    for (guint i = 0; i < trunk->len; i++) {
        const struct site *site = ((const struct frame *)trunk->pdata[i])->site;
        if (site->object && is_in_loop(site->object, site->address))
            return trunk->pdata[i];
    }
    return trunk->len ? trunk->pdata[0] : NULL;
}

static void judge_serial(struct evidence *evidence, const struct thread_totals *busiest,
                         const struct thread_times *times)
{
    const struct glimpses *glimpses = &evidence->profile->glimpses;
    uint64_t alone = 0, parallel_windows = 0, sampled = 0, by_others = 0;
    for (uint32_t i = 0; i < glimpses->count; i += GLIMPSES_IN_WINDOW) {
        const struct window window = window_at(evidence, busiest->process, i);
        alone += window.only_tid == busiest->tid ? (uint64_t)(window.end - window.first) : 0;
        parallel_windows += window.is_parallel;
        for (const struct glimpse *glimpse = window.first; glimpse < window.end; glimpse++) {
            sampled += glimpse->lot != 0;
            by_others += glimpse->process == busiest->process && glimpse->tid != busiest->tid &&
                         is_in_own_code(evidence, glimpse);
        }
    }
    /* It may have slept for part of those windows. */
    const double share =
        MIN((double)alone / glimpses->count,
            (double)(times->running + times->queued) / (double)evidence->counted.elapsed);
    if (share < SERIAL_SHARE || parallel_windows < FEWEST_PARALLEL_WINDOWS ||
        (double)by_others < PARALLEL_SHARE * (double)sampled)
        return;
    const struct frame *frame = lone_frame(evidence, busiest);
    state_finding(evidence, (struct finding){
                                .kind = "serial",
                                frame,
                                100 * share,
                                g_strdup_printf("one thread works alone for %.0f%% of the "
                                                "elapsed time, though others share the rest",
                                                100 * share),
                                "more threads cannot help until that part is shared or shortened",
                                frame ? NULL : suggest_threads(evidence)});
}

/* Not from outside, which keeps out Go, whose one goroutine moves from thread to thread. */
static void find_serial(struct evidence *evidence, GHashTable *times_of)
{
    if (evidence->profile->glimpses.count < FEWEST_WINDOWS * GLIMPSES_IN_WINDOW ||
        !evidence->counted.elapsed || processors_of(evidence) < 2)
        return;
    g_autoptr(GPtrArray) threads = profile_threads(evidence->profile);
    const struct thread_totals *busiest = NULL;
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_totals *thread = threads->pdata[i];
        if (!busiest || metric_amount(&evidence->cost, thread->amounts.value) >
                            metric_amount(&evidence->cost, busiest->amounts.value))
            busiest = thread;
    }
    const struct thread_times *times = g_hash_table_lookup(times_of, busiest);
    if (times && !times->is_from_outside && threads->len > 1)
        judge_serial(evidence, busiest, times);
}

void find_in_threads(struct evidence *evidence)
{
    g_autoptr(GHashTable) times_of = thread_times_of(evidence->profile);
    struct blockage blockage = blockage_of(evidence->analysis, times_of, 0);
    find_oversubscribed(evidence, blockage.times);
    find_serial(evidence, times_of);
    find_in_waits(evidence, &blockage);
    g_free(blockage.fact);
}
