/* The findings about what a language's runtime does on the program's behalf. */
#include "analyzer/analysis/suggestions.h"
#include "analyzer/findings/evidence.h"
#include "analyzer/view/source_language.h"
#include "common/format/heap_format.h"
#include "common/format/python_format.h"

#define COLLECTING_SHARE 0.25
#define CONTENDED_SHARE 0.5
#define RIVAL_SHARE 0.1 /* of the contended time */

/* NULL unless a JVM ran, and its allocations were not recorded. */
static char *suggest_java_heap(const struct analysis *analysis)
{
    if (catalog_column(analysis->catalog, JAVA_BYTES_NAME))
        return NULL;
    const GPtrArray *images = analysis->catalog->images;
    for (guint i = 0; i < images->len; i++)
        if (((const struct image *)images->pdata[i])->stream->language_facts[LANGUAGE_JAVA])
            return suggest_recording(analysis, "-H on");
    return NULL;
}

static void find_garbage_collection(struct evidence *evidence)
{
    const uint32_t collecting = ACTIVITY_COLLECTING;
    const struct portion portion =
        portion_where(evidence, &evidence->cost, has_activity, &collecting);
    if (!is_surely_over(evidence, portion, COLLECTING_SHARE))
        return;
    const double percent = percent_of_cost(evidence, portion);
    /* A JVM collects in threads of its own. */
    const struct frame *allocator =
                           recorded_portion_where(evidence, JAVA_BYTES_NAME, is_any_bill, NULL)
                               .frame,
                       *frame = allocator ? allocator : portion.frame;
    const bool is_python = frame && language_of_frame(frame) == WRITTEN_IN_PYTHON;
    state_finding(
        evidence,
        (struct finding){
            .kind = "garbage-collection",
            frame,
            percent,
            g_strdup_printf("%.0f%% of %s goes to collecting garbage", percent,
                            evidence->cost_name),
            is_python
                ? "keep fewer objects, or collect less often with gc.freeze or gc.set_threshold"
                : "make fewer objects, keep fewer alive, or give the heap more room",
            .next = frame ? NULL : suggest_java_heap(evidence->analysis),
            .is_of_calls = !allocator});
}

/* A thread that only wakes now and then waits as much, but would gain little by not waiting. */
static bool has_rivals(const struct evidence *evidence, double contended)
{
    const uint32_t column = catalog_column(evidence->analysis->catalog, GIL_CONTENDED_NAME);
    g_autoptr(GPtrArray) threads = profile_threads(evidence->profile);
    g_autofree uint64_t *busiest = g_new0(uint64_t, evidence->analysis->catalog->processes->len);
    double by_others = 0;
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_totals *thread = threads->pdata[i];
        uint64_t *most = &busiest[thread->process->index];
        by_others += (double)MIN(*most, thread->amounts.value[column]);
        *most = MAX(*most, thread->amounts.value[column]);
    }
    return by_others >= RIVAL_SHARE * contended;
}

static void find_gil(struct evidence *evidence)
{
    const struct portion portion =
        recorded_portion_where(evidence, GIL_CONTENDED_NAME, is_any_bill, NULL);
    if (!is_surely_over(evidence, portion, CONTENDED_SHARE) ||
        !has_rivals(evidence, portion.amount))
        return;
    const double percent = percent_of_cost(evidence, portion);
    state_finding(evidence,
                  (struct finding){
                      .kind = "gil",
                      portion.frame,
                      percent,
                      g_strdup_printf("threads take turns at Python's global interpreter lock, and "
                                      "one waits for it during %.0f%% of %s",
                                      percent, evidence->cost_name),
                      "use processes, a free-threaded Python, or a library that releases the lock",
                      NULL});
}

void find_in_runtimes(struct evidence *evidence)
{
    find_garbage_collection(evidence);
    find_gil(evidence);
}
