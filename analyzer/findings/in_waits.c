/* The finding that a program is mostly blocked, and where. */
#include "analyzer/analysis/blocking.h"
#include "analyzer/analysis/suggestions.h"
#include "analyzer/findings/evidence.h"
#include "analyzer/load/standings.h"
#include "common/format/wait_format.h"

#define EXPLAINED_SHARE 0.5 /* of the blocked time, for its places to be the reason */
#define MOSTLY_BLOCKED 0.6  /* of the time in which threads were not idle */
#define HARDLY_RUNNING 0.1  /* of the elapsed time */

static char *suggest(const struct evidence *evidence, const char *report)
{
    return suggest_report(evidence->analysis, (const char *[]){report, NULL});
}

/* Each says more of the same waits. */
static bool has_contention(const struct evidence *evidence)
{
    return has_finding(evidence, "lock-contention") || has_finding(evidence, "gil");
}

static bool is_at_spot(const struct bill *bill, const void *frame)
{
    return spot_key(bill->own) == spot_key(frame);
}

/* Takes over `fact`. */
static void state_places(struct evidence *evidence, double percent, char *fact)
{
    const struct portion all =
        recorded_portion_where(evidence, WALL_BLOCKED_NAME, is_any_bill, NULL);
    const double most =
        all.frame
            ? recorded_portion_where(evidence, WALL_BLOCKED_NAME, is_at_spot, all.frame).amount
            : 0;
    state_finding(evidence,
                  (struct finding){.kind = "blocked",
                                   all.frame,
                                   percent,
                                   fact,
                                   !all.frame ? "none of your own code has the most of that"
                                   : most >= EXPLAINED_SHARE * all.amount
                                       ? "most of that is here"
                                       : "that is in several places, and this has the most",
                                   suggest(evidence, "-blocked")});
}

/* A server that waits for its clients is not slow. */
static void find_by_wall(struct evidence *evidence, struct blockage *blockage)
{
    const struct thread_states states = profile_states(evidence->profile);
    const double blocked = (double)states.time[STATE_BLOCKED],
                 share = blocked / (double)states_active(&states),
                 most = EXPLAINED_SHARE * blockage->nanoseconds;
    const bool is_of_program = blockage->is_of_whole_program;
    if (is_of_program && blocked >= most)
        state_places(evidence, blockage->percent, g_steal_pointer(&blockage->fact));
    else if (blocked >= SHORTEST_JUDGED_RUN && share >= MOSTLY_BLOCKED && !has_contention(evidence))
        state_places(evidence, 100 * share,
                     g_strdup_printf(
                         "threads were blocked for %.0f%% of the time in which they were not idle",
                         100 * share));
    else if (is_of_program && !standings_show_service(evidence->analysis->catalog))
        state_finding(
            evidence,
            (struct finding){
                .kind = "blocked",
                NULL,
                blockage->percent,
                g_steal_pointer(&blockage->fact),
                (double)states.time[STATE_UNSEEN] >= most
                    ? "collect could not see where"
                    : "every thread looks idle then, as when a goroutine or a coroutine waits",
                suggest_report(evidence->analysis,
                               (const char *[]){"-sort", WALL_NAME, "-calltree", NULL})});
}

/* A runtime's idle threads may wait longer than any line of the user's. */
static bool is_own_bill(const struct bill *bill, const void *context)
{
    (void)context;
    return frame_is_own(bill->own);
}

/* Without wall, only recorded calls say where. A wait for another thread only passes the question
 * on. */
static void find_by_wrappers(struct evidence *evidence, struct blockage *blockage)
{
    const struct analysis *analysis = evidence->analysis;
    if (!blockage->fact || (!blockage->is_of_whole_program && has_contention(evidence)))
        return;
    const struct portion calls = recorded_portion_where(evidence, IO_WAIT_NAME, is_own_bill, NULL);
    const double most = EXPLAINED_SHARE * blockage->nanoseconds;
    const bool has_calls =
        recorded_portion_where(evidence, IO_WAIT_NAME, is_any_bill, NULL).amount >= most &&
        recorded_portion_where(evidence, SYNC_WAIT_NAME, is_own_bill, NULL).amount < most;
    const bool is_placed = calls.frame && calls.amount >= most;
    const bool has_locks = catalog_column(analysis->catalog, SYNC_WAIT_NAME) &&
                           require_single_samples(analysis->catalog->experiments, "", "", NULL);
    char *next =
        is_placed ? suggest_report_on(
                        analysis, calls.frame->function,
                        (const char *[]){"-sort", "i." IO_WAIT_NAME,
                                         calls.frame->place.line ? "-source" : "-csingle", NULL})
        : blockage->options ? suggest_recording(analysis, "-s on -i on")
        : has_locks
            ? suggest_report(analysis, (const char *[]){has_calls ? "-files" : "-locks", NULL})
            : NULL;
    state_finding(
        evidence,
        (struct finding){.kind = "blocked",
                         is_placed ? calls.frame : NULL,
                         blockage->percent,
                         g_steal_pointer(&blockage->fact),
                         is_placed ? "most of that is in I/O or sleep, and this line has the most"
                         : blockage->options
                             ? "samples of CPU time do not show where; collect -s on -i on does"
                             : "samples of CPU time do not show where",
                         next ? next : suggest(evidence, "-threads")});
}

/* Without wall, sampling from outside has no threads' times, so it cannot tell blocked from kept
 * waiting. Only a program that hardly ran is then worth a word. */
static void find_idle_from_outside(struct evidence *evidence, struct thread_times times)
{
    const double elapsed = (double)evidence->counted.elapsed,
                 percent = 100 * (1 - evidence->total / elapsed);
    if (times.elapsed || elapsed < SHORTEST_JUDGED_RUN ||
        !evidence->analysis->catalog->column_of[MEANS_USER_TIME] ||
        !manifest_text(
            &((const struct experiment *)evidence->analysis->catalog->experiments->pdata[0])
                 ->manifest,
            "outside") ||
        evidence->total > HARDLY_RUNNING * elapsed)
        return;
    state_finding(evidence,
                  (struct finding){
                      .kind = "blocked",
                      .percent = percent,
                      .fact = g_strdup_printf(
                          "the program was blocked or waiting for a CPU for %.0f%% of its %.3f s",
                          percent, elapsed / 1e9),
                      .advice = "samples of CPU time do not show where",
                      .next = suggest(evidence, "-threads")});
}

void find_in_waits(struct evidence *evidence, struct blockage *blockage)
{
    const struct catalog *catalog = evidence->analysis->catalog;
    if (catalog_recorded_columns(catalog, 0) >> catalog->column_of[MEANS_WALL] & 1) {
        find_by_wall(evidence, blockage);
    } else {
        find_by_wrappers(evidence, blockage);
        find_idle_from_outside(evidence, blockage->times);
    }
}
