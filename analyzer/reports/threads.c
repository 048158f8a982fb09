/* The total by thread, by process and by phase. */
#include "analyzer/analysis/blocking.h"
#include "analyzer/analysis/disclosure.h"
#include "analyzer/analysis/warnings.h"
#include "analyzer/load/ranks.h"
#include "analyzer/reports/reports.h"
#include "analyzer/reports/shares.h"
#include "common/host/text.h"
#include "common/store/notes.h"

#include <inttypes.h>

enum { LONGEST_COMMAND_SHOWN = 120 };

static bool is_filtered_out(const struct analysis *analysis, const struct amounts *amounts)
{
    return analysis_profile(analysis)->quality.unselected_samples &&
           are_all_zero(amounts->value, MAX_COLUMNS);
}

static bool has_cells(const struct report_table *table, size_t field)
{
    for (guint i = 0; i < table->rows->len; i++)
        if (g_array_index(table->rows, struct row, i).cells[field].kind != CELL_NULL)
            return true;
    return false;
}

static int by_elapsed(const void *a, const void *b)
{
    const double x = ((const struct row *)a)->cells[0].real,
                 y = ((const struct row *)b)->cells[0].real;
    return (x < y) - (x > y);
}

/* Text has no room for these beside the metrics, so it gets a second table. */
static void print_times(const struct analysis *analysis, struct report_table *table,
                        bool spans_lives)
{
    enum { IN_SYNC = 4, IN_IO, IDLE = 8 }; /* among TIME_FIELDS */
    static const char *const headings[] = {"Elapsed",        "Running",     "Waiting for CPU",
                                           "Blocked",        "... in sync", "... in I/O",
                                           "... unexplained"};
    struct shown_field shown[G_N_ELEMENTS(headings) + 2] = {0}, *next = shown;
    const bool has_wrappers = has_cells(table, IN_SYNC) || has_cells(table, IN_IO);
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        if (i < IN_SYNC || (has_wrappers && has_cells(table, i)))
            *next++ = (struct shown_field){table->fields[i], headings[i], "sec.", 3};
    if (!has_wrappers && has_cells(table, IDLE))
        *next = (struct shown_field){table->fields[IDLE], "... idle", "sec.", 3};
    table->shown_fields = shown;
    table->title =
        g_strconcat("Elapsed time by thread",
                    spans_lives ? "" : ", over whole lives and not only the sampled part", NULL);
    if (analysis->order.is_by_label)
        table_sort(table, 0, &analysis->order);
    else
        g_array_sort(table->rows, by_elapsed);
    table->limit = analysis_limit(analysis, USUAL_TEXT_LIMIT);
    analysis_print_table(analysis, table);
    table->shown_fields = NULL;
}

static const char *doubt_about(const struct thread_times *times)
{
    return times->timing == TIMING_PARTIAL     ? ", until it was last seen"
           : times->lacks_running              ? ", killed; splitting its time needs -p on"
           : times->lacks_queued               ? "; its schedstat in /proc could not be read"
           : times->timing == TIMING_ESTIMATED ? ", killed, so partly estimated"
                                               : "";
}

static const char *shortened(struct report_table *table, const char *command)
{
    return strlen(command) > LONGEST_COMMAND_SHOWN
               ? table_format(table, "%.*s...", LONGEST_COMMAND_SHOWN, command)
               : command;
}

void report_threads(const struct analysis *analysis)
{
    enum { NAME_CELLS = 5 };
    static const char *const fields[] = {"name", "process",   "thread", "pid",
                                         "tid",  TIME_FIELDS, "title",  NULL};
    struct report_table *table = shares_new(analysis, "threads", "Threads", fields);
    table->is_by_run = true;
    g_autoptr(report_table) times = table_new("thread_times", NULL, fields + NAME_CELLS, 0);
    g_autoptr(GPtrArray) threads = profile_threads(analysis_profile(analysis));
    g_autoptr(GHashTable) times_of = thread_times_of(analysis_profile(analysis));
    auto_selection selection = analysis_selection(analysis);
    bool spans_lives = true;
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_totals *thread = threads->pdata[i];
        const struct process *process = thread->process;
        const struct thread_times *own = g_hash_table_lookup(times_of, thread);
        const bool spans_life = blocking_spans_life(analysis, process);
        if (!selection_takes_thread(&selection, thread) ||
            (!spans_life && is_filtered_out(analysis, &thread->amounts)))
            continue;
        const char *title = disclosed_title(analysis, process);
        const char *label =
            table_format(times, "process %u, thread %u (%s, tid %" PRIu64 ")%s%s",
                         process->index + 1, thread->number, thread->name, thread->tid,
                         title ? ": " : "", title ? shortened(times, title) : "");
        struct cell cells[NAME_CELLS + TIME_CELLS + 1] = {
            text_cell(thread->name),     number_cell(process->index + 1),
            number_cell(thread->number), number_cell(process_last_stream(process)->pid),
            number_cell(thread->tid),    [NAME_CELLS + TIME_CELLS] = text_cell(title)};
        if (own) {
            blocking_cells(analysis, thread, own, cells + NAME_CELLS);
            table_add(times,
                      (struct row){.label = table_format(times, "%s%s", label, doubt_about(own)),
                                   .cells = cells + NAME_CELLS});
            spans_lives &= spans_life;
        }
        shares_add(table, label, thread->amounts.value, cells);
    }
    shares_print(analysis, table, special_site_names[SITE_UNSAMPLED], USUAL_TEXT_LIMIT);
    if (times->rows->len && analysis_prints_text(analysis))
        print_times(analysis, times, spans_lives);
}

static void add_process(struct report_table *table, const struct process *process,
                        const char *title, const uint64_t *values)
{
    const struct stream_index *stream = process_last_stream(process);
    const char *command = table_keep(table, text_command((const char *const *)stream->command));
    const char *name = table_keep(table, stream_program_name(stream));
    const bool is_complete = process_is_complete(process);
    const uint32_t rank = process_rank(process);
    shares_add(
        table,
        table_format(table, "process %u (%spid %" PRIu64 "%s): %s", process->index + 1,
                     rank == NO_RANK ? "" : table_format(table, "rank %u, ", rank), stream->pid,
                     is_complete ? "" : ", incomplete", shortened(table, title ? title : command)),
        values,
        (struct cell[]){text_cell(name), number_cell(process->index + 1), number_cell(stream->pid),
                        number_cell(stream->parent_pid), text_cell(command), flag_cell(is_complete),
                        flag_cell(true), text_cell(NULL),
                        rank == NO_RANK ? (struct cell){0} : number_cell(rank), text_cell(title)});
}

static void add_unprofiled(struct report_table *table, const struct remark *program)
{
    static const struct amounts nothing;
    const char *reason = obstacle_text(program->number);
    shares_add(table,
               table_format(table, "%s (not profiled: %.*s)", program->text,
                            (int)strcspn(reason, ",;"), reason),
               nothing.value,
               (struct cell[]){text_cell(table_keep(table, g_path_get_basename(program->text))),
                               {0},
                               {0},
                               {0},
                               text_cell(program->text),
                               flag_cell(false),
                               flag_cell(false),
                               text_cell(reason),
                               {0},
                               {0}});
}

void report_processes(const struct analysis *analysis)
{
    static const char *const fields[] = {"name",    "process",  "pid",      "parent_pid",
                                         "command", "complete", "profiled", "reason",
                                         "rank",    "title",    NULL};
    const struct catalog *catalog = analysis->catalog;
    struct report_table *table = shares_new(analysis, "processes", "Processes", fields);
    table->is_by_run = true;
    for (guint i = 0; i < catalog->processes->len; i++) {
        const struct amounts *amounts = &analysis_profile(analysis)->processes[i].amounts;
        if (!is_filtered_out(analysis, amounts))
            add_process(table, catalog->processes->pdata[i],
                        disclosed_title(analysis, catalog->processes->pdata[i]), amounts->value);
    }
    for (guint i = 0; i < catalog->images->len; i++) {
        const GArray *programs =
            ((const struct image *)catalog->images->pdata[i])->stream->unprofiled;
        for (guint j = 0; j < programs->len; j++)
            add_unprofiled(table, &g_array_index(programs, struct remark, j));
    }
    shares_print(analysis, table, special_site_names[SITE_UNSAMPLED], USUAL_TEXT_LIMIT);
}

static void add_phase(void *label, void *amounts, void *table)
{
    shares_add(table, label, amounts, (struct cell[]){text_cell(label)});
}

void report_phases(const struct analysis *analysis)
{
    static const char *const fields[] = {"name", NULL};
    struct report_table *table = shares_new(analysis, "phases", "Phases", fields);
    g_hash_table_foreach(analysis_profile(analysis)->phases, add_phase, table);
    shares_print(analysis, table, NO_PHASE_NAME, USUAL_TEXT_LIMIT);
}
