/* The total by thread, by process and by phase. */
#include "analyzer/reports/reports.h"
#include "analyzer/reports/shares.h"
#include "analyzer/reports/warnings.h"
#include "common/notes.h"
#include "common/text.h"

#include <inttypes.h>

enum { LONGEST_COMMAND_SHOWN = 120 };

static int compare_threads(const void *a, const void *b)
{
    const struct thread_totals *x = a, *y = b;
    if (x->process != y->process)
        return x->process->index < y->process->index ? -1 : 1;
    return (x->key > y->key) - (x->key < y->key);
}

bool report_threads(struct analysis *analysis, const char *argument, GError **error)
{
    (void)argument, (void)error;
    static const char *const fields[] = {"name", "process", "thread", "pid", "tid", NULL};
    struct report_table *table = shares_new(analysis, "threads", "Threads", fields);
    g_autoptr(GList) threads =
        g_list_sort(g_hash_table_get_keys(analysis_profile(analysis)->threads), compare_threads);
    const struct process *process = NULL;
    uint64_t number = 0;
    for (const GList *link = threads; link; link = link->next) {
        const struct thread_totals *thread = link->data;
        number = process && thread->process == process ? number + 1 : 1;
        process = thread->process;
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
    shares_add(
        table,
        table_format(table, "process %u (pid %" PRIu64 "%s): %s", process->index + 1, stream->pid,
                     is_complete ? "" : ", incomplete", shortened(table, command)),
        values,
        (struct cell[]){text_cell(name), number_cell(process->index + 1), number_cell(stream->pid),
                        number_cell(stream->parent_pid), text_cell(command), flag_cell(is_complete),
                        flag_cell(true), text_cell(NULL)});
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
                               text_cell(reason)});
}

bool report_processes(struct analysis *analysis, const char *argument, GError **error)
{
    (void)argument, (void)error;
    static const char *const fields[] = {"name",     "process",  "pid",    "parent_pid", "command",
                                         "complete", "profiled", "reason", NULL};
    const struct catalog *catalog = analysis->catalog;
    struct report_table *table = shares_new(analysis, "processes", "Processes", fields);
    for (guint i = 0; i < catalog->processes->len; i++)
        add_process(table, catalog->processes->pdata[i],
                    analysis_profile(analysis)->processes[i].amounts.value);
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
    shares_print(analysis, table, "<No-phase>", USUAL_TEXT_LIMIT);
    return true;
}
