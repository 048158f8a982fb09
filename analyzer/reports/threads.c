/* The total by thread, by process and by phase. */
#include "analyzer/reports/reports.h"
#include "analyzer/reports/shares.h"
#include "analyzer/reports/warnings.h"
#include "analyzer/stacks/ranks.h"
#include "common/notes.h"
#include "common/text.h"

#include <inttypes.h>

enum { LONGEST_COMMAND_SHOWN = 120 };

static bool is_filtered_out(const struct analysis *analysis, const struct amounts *amounts)
{
    return analysis->profile->quality.unselected_samples &&
           are_all_zero(amounts->value, MAX_COLUMNS);
}

bool report_threads(struct analysis *analysis, const char *argument, GError **error)
{
    (void)argument, (void)error;
    static const char *const fields[] = {"name", "process", "thread", "pid", "tid", NULL};
    struct report_table *table = shares_new(analysis, "threads", "Threads", fields);
    g_autoptr(GPtrArray) threads = profile_threads(analysis_profile(analysis));
    for (guint i = 0; i < threads->len; i++) {
        const struct thread_totals *thread = threads->pdata[i];
        const struct process *process = thread->process;
        const uint64_t number = thread->number;
        if (is_filtered_out(analysis, &thread->amounts))
            continue;
        shares_add(table,
                   table_format(table, "process %u, thread %" PRIu64 " (%s, tid %" PRIu64 ")",
                                process->index + 1, number, thread->name, thread->tid),
                   thread->amounts.value,
                   (struct cell[]){text_cell(thread->name), number_cell(process->index + 1),
                                   number_cell(number),
                                   number_cell(process_last_stream(process)->pid),
                                   number_cell(thread->tid)});
    }
    shares_print(analysis, table, special_site_names[SITE_UNSAMPLED], USUAL_TEXT_LIMIT);
    return true;
}

static const char *shortened(struct report_table *table, const char *command)
{
    return strlen(command) > LONGEST_COMMAND_SHOWN
               ? table_format(table, "%.*s...", LONGEST_COMMAND_SHOWN, command)
               : command;
}

static void add_process(struct report_table *table, const struct process *process,
                        const uint64_t *values)
{
    const struct stream_index *stream = process_last_stream(process);
    const char *command = table_keep(table, text_command((const char *const *)stream->command));
    const char *name =
        table_keep(table, g_path_get_basename(stream->command[0] ? stream->command[0] : "?"));
    const bool is_complete = process_is_complete(process);
    const uint32_t rank = process_rank(process);
    shares_add(
        table,
        table_format(table, "process %u (%spid %" PRIu64 "%s): %s", process->index + 1,
                     rank == NO_RANK ? "" : table_format(table, "rank %u, ", rank), stream->pid,
                     is_complete ? "" : ", incomplete", shortened(table, command)),
        values,
        (struct cell[]){text_cell(name), number_cell(process->index + 1), number_cell(stream->pid),
                        number_cell(stream->parent_pid), text_cell(command), flag_cell(is_complete),
                        flag_cell(true), text_cell(NULL),
                        rank == NO_RANK ? (struct cell){0} : number_cell(rank)});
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
                               {0}});
}

bool report_processes(struct analysis *analysis, const char *argument, GError **error)
{
    (void)argument, (void)error;
    static const char *const fields[] = {"name",     "process",  "pid",    "parent_pid", "command",
                                         "complete", "profiled", "reason", "rank",       NULL};
    const struct catalog *catalog = analysis->catalog;
    struct report_table *table = shares_new(analysis, "processes", "Processes", fields);
    for (guint i = 0; i < catalog->processes->len; i++) {
        const struct amounts *amounts = &analysis_profile(analysis)->processes[i].amounts;
        if (!is_filtered_out(analysis, amounts))
            add_process(table, catalog->processes->pdata[i], amounts->value);
    }
    for (guint i = 0; i < catalog->images->len; i++) {
        const GArray *programs =
            ((const struct image *)catalog->images->pdata[i])->stream->unprofiled;
        for (guint j = 0; j < programs->len; j++)
            add_unprofiled(table, &g_array_index(programs, struct remark, j));
    }
    shares_print(analysis, table, special_site_names[SITE_UNSAMPLED], USUAL_TEXT_LIMIT);
    return true;
}

static void add_phase(void *label, void *amounts, void *table)
{
    shares_add(table, label, amounts, (struct cell[]){text_cell(label)});
}

bool report_phases(struct analysis *analysis, const char *argument, GError **error)
{
    (void)argument, (void)error;
    static const char *const fields[] = {"name", NULL};
    struct report_table *table = shares_new(analysis, "phases", "Phases", fields);
    g_hash_table_foreach(analysis_profile(analysis)->phases, add_phase, table);
    shares_print(analysis, table, NO_PHASE_NAME, USUAL_TEXT_LIMIT);
    return true;
}
