#include "analyzer/analysis/blocking.h"

#include "common/format/wait_format.h"
#include "common/host/text.h"

#define MOSTLY_IDLE 0.5    /* of a run's elapsed time, with no thread running or ready to */
#define MOSTLY_BLOCKED 0.6 /* threads that merely wait for each other in turn come to below 0.5 */
#define UNSEEN_WORK 0.05   /* of a run's elapsed time, in processes that we did not follow */

/* In nanoseconds. The kernel's work to end a process comes after its last reading. */
enum { ENDING_WORK = 20000000 };

enum { NOTICEABLE_PART = 20 }; /* of the running time, for blocked time to be worth a line */

enum wrapped { IN_SYNC, IN_IO, WRAPPED_KINDS };

static const char *const wait_metrics[WRAPPED_KINDS] = {SYNC_WAIT_NAME, IO_WAIT_NAME};

/* Of one thread or of several. */
struct account {
    struct thread_times times;
    uint64_t explained[WRAPPED_KINDS];
    bool is_wrapped[WRAPPED_KINDS];
    bool is_partly_sampled, lacks_wall;
    uint64_t idle;
    double blocked_at_work; /* each thread's blocked share of its life, times its running time */
};

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

bool blocking_spans_life(const struct analysis *analysis, const struct process *process)
{
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (analysis->filters[kind] && kind != FILTER_PROCESS && kind != FILTER_THREAD)
            return false;
    return !process->run->manifest->has_window &&
           are_all_zero(analysis_profile(analysis)->processes[process->index].paused.value,
                        MAX_COLUMNS);
}

/* A wrapped call's time includes the wait for a CPU after it, so it may exceed the blocked time. */
static void account_add(struct account *account, const struct analysis *analysis,
                        const struct thread_totals *thread, const struct thread_times *times)
{
    uint64_t rest = thread_times_blocked(times);
    if (times->elapsed)
        account->blocked_at_work += (double)rest / (double)times->elapsed * (double)times->running;
    thread_times_add(&account->times, times);
    account->lacks_wall |=
        process_column(thread->process, analysis->catalog->column_of[MEANS_WALL]) == COLUMN_SAMPLES;
    account->idle += MIN(thread->states.time[STATE_IDLE], rest);
    account->is_partly_sampled |= !blocking_spans_life(analysis, thread->process);
    for (enum wrapped kind = 0; kind < WRAPPED_KINDS; kind++) {
        const uint32_t column =
            process_column(thread->process, catalog_column(analysis->catalog, wait_metrics[kind]));
        const uint64_t explained = column ? MIN(rest, thread->amounts.value[column]) : 0;
        account->is_wrapped[kind] |= column != COLUMN_SAMPLES;
        account->explained[kind] += explained;
        rest -= explained;
    }
}

static uint64_t unexplained(const struct account *account)
{
    return thread_times_blocked(&account->times) - account->explained[IN_SYNC] -
           account->explained[IN_IO];
}

static bool has_wrappers(const struct account *account)
{
    return account->is_wrapped[IN_SYNC] || account->is_wrapped[IN_IO];
}

static bool knows_idle(const struct account *account)
{
    return !account->lacks_wall && !account->is_partly_sampled && !account->times.lacks_queued;
}

static bool has_noticeable_waits(const struct account *account)
{
    const struct thread_times *times = &account->times;
    return knows_idle(account) && (thread_times_blocked(times) - account->idle >
                                       MAX(times->running / NOTICEABLE_PART, ENDING_WORK) ||
                                   times->queued > MAX(2 * times->running, SHORTEST_JUDGED_RUN));
}

static struct cell time_cell(bool is_known, uint64_t nanoseconds)
{
    return is_known ? real_cell(seconds(nanoseconds)) : (struct cell){0};
}

static void fill_cells(const struct account *account, struct cell cells[TIME_CELLS])
{
    const struct thread_times *times = &account->times;
    const bool is_split = !times->lacks_queued,
               is_explained = is_split && !(account->is_partly_sampled && has_wrappers(account));
    *cells++ = time_cell(true, times->elapsed);
    *cells++ = time_cell(!times->lacks_running, times->running);
    *cells++ = time_cell(is_split, times->queued);
    *cells++ = time_cell(is_split, thread_times_blocked(times));
    for (enum wrapped kind = 0; kind < WRAPPED_KINDS; kind++)
        *cells++ = time_cell(is_explained && account->is_wrapped[kind], account->explained[kind]);
    *cells++ = time_cell(is_explained, unexplained(account));
    *cells++ = text_cell(timing_names[times->timing]);
    *cells = time_cell(knows_idle(account), account->idle);
}

void blocking_cells(const struct analysis *analysis, const struct thread_totals *thread,
                    const struct thread_times *times, struct cell cells[TIME_CELLS])
{
    struct account account = {0};
    account_add(&account, analysis, thread, times);
    fill_cells(&account, cells);
}

static json_t *account_json(const struct account *account)
{
    static const char *const keys[TIME_CELLS] = {TIME_FIELDS};
    struct cell cells[TIME_CELLS];
    fill_cells(account, cells);
    json_t *object = json_object();
    for (size_t i = 0; i < TIME_CELLS; i++)
        json_object_set_new(object, keys[i],
                            cells[i].kind == CELL_REAL   ? json_real(cells[i].real)
                            : cells[i].kind == CELL_TEXT ? text_json(cells[i].text)
                                                         : json_null());
    return object;
}

static char *account_text(const struct account *account)
{
    const struct thread_times *times = &account->times;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%.3f s", seconds(times->elapsed));
    if (!times->lacks_running)
        g_string_append_printf(text, ": %.3f running", seconds(times->running));
    if (!times->lacks_queued)
        g_string_append_printf(text, ", %.3f waiting for a CPU, %.3f blocked",
                               seconds(times->queued), seconds(thread_times_blocked(times)));
    if (knows_idle(account))
        g_string_append_printf(text, " (%.3f of it idle)", seconds(account->idle));
    else if (!times->lacks_queued && has_wrappers(account) && !account->is_partly_sampled)
        g_string_append_printf(text, " (%.3f unexplained)", seconds(unexplained(account)));
    return g_string_free(text, false);
}

/* The runs of one side. */
struct verdict {
    struct account account;
    double elapsed, idle; /* in nanoseconds */
    bool is_uncertain;
};

/* A parent that waits for its children, or a thread for its team, is blocked and yet loses nothing.
 * So a run is idle only for as long as all its threads' work together cannot fill it. */
static void judge_run(void *key, void *value, void *context)
{
    const struct run *run = key;
    const struct thread_times *times = value;
    struct verdict *verdict = context;
    const double elapsed = (double)run->summary.elapsed, running = (double)times->running,
                 unseen = MAX((double)run->summary.user_time + (double)run->summary.system_time -
                                  running,
                              0);
    /* Whoever did that work may have waited for a CPU for any length of time. */
    const bool has_unseen_work =
        unseen > ENDING_WORK && unseen > MIN(UNSEEN_WORK * elapsed, running);
    verdict->is_uncertain |=
        !run->has_summary || has_unseen_work || run->summary.elapsed < SHORTEST_JUDGED_RUN;
    verdict->elapsed += elapsed;
    verdict->idle += MAX(elapsed - running - unseen - (double)times->queued, 0);
}

/* Such as those that were sampled from outside, which the kernel's totals lack if nobody waited. */
static bool has_untimed_work(const struct analysis *analysis, GHashTable *times_of, uint32_t side)
{
    g_autoptr(GHashTable) timed = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) threads = g_hash_table_get_keys(times_of);
    for (const GList *link = threads; link; link = link->next)
        g_hash_table_add(timed, (void *)((const struct thread_totals *)link->data)->process);
    double work = 0;
    for (guint i = 0; i < analysis->catalog->processes->len; i++) {
        const struct process *process = analysis->catalog->processes->pdata[i];
        const uint32_t column =
            process_column(process, process->catalog->column_of[MEANS_USER_TIME]);
        if (process->side == side && column != COLUMN_SAMPLES &&
            !g_hash_table_contains(timed, process))
            work +=
                (double)analysis_profile(analysis)->processes[process->index].amounts.value[column];
    }
    return work > ENDING_WORK;
}

static struct verdict judge(const struct analysis *analysis, GHashTable *times_of, uint32_t side)
{
    struct verdict verdict = {.is_uncertain = has_untimed_work(analysis, times_of, side)};
    auto_selection selection = analysis_selection(analysis);
    g_autoptr(GHashTable) runs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) threads = profile_threads(analysis_profile(analysis));
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_totals *thread = threads->pdata[i];
        const struct thread_times *times = g_hash_table_lookup(times_of, thread);
        const struct process *process = thread->process;
        if (!times || process->side != side || !selection_takes_thread(&selection, thread))
            continue;
        if (!g_hash_table_contains(runs, process->run))
            g_hash_table_insert(runs, (void *)process->run, g_new0(struct thread_times, 1));
        thread_times_add(g_hash_table_lookup(runs, process->run), times);
        account_add(&verdict.account, analysis, thread, times);
    }
    g_hash_table_foreach(runs, judge_run, &verdict);
    verdict.is_uncertain |= !g_hash_table_size(runs) || selection.processes || selection.threads ||
                            verdict.account.is_partly_sampled ||
                            verdict.account.times.lacks_running;
    return verdict;
}

/* NULL if the recorded waits already explain most of it, or no option is left. */
static const char *options_to_try(const struct account *account)
{
    if (unexplained(account) < thread_times_blocked(&account->times) / 2)
        return NULL;
    return !has_wrappers(account)          ? "-s on -i on"
           : !account->is_wrapped[IN_SYNC] ? "-s on"
           : !account->is_wrapped[IN_IO]   ? "-i on"
                                           : NULL;
}

static struct blockage blockage_in(const struct verdict *verdict)
{
    const struct account *account = &verdict->account;
    const struct thread_times *times = &account->times;
    struct blockage blockage = {.times = *times};
    if (verdict->is_uncertain)
        return blockage;
    if (verdict->idle > MOSTLY_IDLE * verdict->elapsed) {
        blockage.is_of_whole_program = true;
        blockage.nanoseconds = verdict->idle;
        blockage.percent = 100 * verdict->idle / verdict->elapsed;
        blockage.fact =
            g_strdup_printf("the program was %s for %.0f%% of its %.3f s",
                            times->lacks_queued ? "blocked or waiting for a CPU" : "blocked",
                            blockage.percent, verdict->elapsed / 1e9);
    } else if (!times->lacks_queued &&
               account->blocked_at_work > MOSTLY_BLOCKED * (double)times->running) {
        blockage.nanoseconds = (double)thread_times_blocked(times);
        blockage.percent = 100 * account->blocked_at_work / (double)times->running;
        blockage.fact =
            g_strdup_printf("the threads that did the work were blocked for %.0f%% of their lives",
                            blockage.percent);
    }
    blockage.options = blockage.fact && account->lacks_wall ? options_to_try(account) : NULL;
    return blockage;
}

struct blockage blockage_of(const struct analysis *analysis, GHashTable *times_of, uint32_t side)
{
    const struct verdict verdict = judge(analysis, times_of, side);
    return blockage_in(&verdict);
}

void blocking_describe(const struct analysis *analysis, struct report_facts *facts)
{
    g_autoptr(GHashTable) times_of = thread_times_of(analysis_profile(analysis));
    json_t *hints = json_array();
    for (uint32_t side = 0; side < analysis->catalog->sides.count; side++) {
        const struct verdict verdict = judge(analysis, times_of, side);
        const struct account *account = &verdict.account;
        g_autofree char *key =
            side ? g_strdup_printf("thread_time#%u", side + 1) : g_strdup("thread_time");
        g_autofree char *suffix =
            analysis->catalog->sides.count > 1
                ? g_strdup_printf(" #%u%s", side + 1,
                                  side_runs(&analysis->catalog->sides, side) > 1 ? ", all runs"
                                                                                 : "")
                : g_strdup("");
        const struct blockage blockage = blockage_in(&verdict);
        g_autofree char *finding = blockage.fact;
        facts_set(facts, key, account->times.elapsed ? account_json(account) : json_null());
        if (finding || has_wrappers(account) || has_noticeable_waits(account)) {
            g_autofree char *label = g_strconcat("Thread time", suffix, NULL),
                            *text = account_text(account);
            facts_say(facts, label, "%s", text);
        }
        const char *options = blockage.options;
        const bool has_places = finding && !account->lacks_wall &&
                                (double)(thread_times_blocked(&account->times) - account->idle) >
                                    blockage.nanoseconds / 2;
        if (!options && !has_places)
            continue;
        g_autofree char *label = g_strconcat("Hint", suffix, NULL);
        g_autofree char *hint =
            has_places ? g_strconcat(finding, "; to see where, use analyzer -blocked", NULL)
                       : g_strdup_printf("%s; to see where, %s collect %s", finding,
                                         has_wrappers(account) ? "also give" : "use", options);
        facts_say(facts, label, "%s", hint);
        json_array_append_new(hints, text_json(hint));
    }
    facts_set(facts, "hints", hints);
}
