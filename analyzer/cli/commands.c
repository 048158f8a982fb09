#include "analyzer/cli/commands.h"

#include "analyzer/cli/settings.h"
#include "common/text.h"

static const struct command commands[] = {
    {"overview", NULL, COMMAND_REPORT, report_overview,
     "command, totals, and how far to trust them"},
    {"header", NULL, COMMAND_REPORT, report_header, "every recorded setting"},
    {"functions", NULL, COMMAND_REPORT, report_functions,
     "exclusive and inclusive metrics by function"},
    {"objects", NULL, COMMAND_REPORT, report_objects, "... by load object"},
    {"lines", NULL, COMMAND_REPORT, report_lines, "... by source line"},
    {"pcs", NULL, COMMAND_REPORT, report_pcs, "... by instruction"},
    {"fsingle", "FUNCTION", COMMAND_REPORT, report_fsingle, "one function's metrics"},
    {"callers-callees", NULL, COMMAND_REPORT, report_callers_callees,
     "each function's callers and callees"},
    {"gprof", NULL, COMMAND_REPORT, report_callers_callees, NULL},
    {"csingle", "FUNCTION", COMMAND_REPORT, report_csingle, "one function's callers and callees"},
    {"calltree", NULL, COMMAND_REPORT, report_calltree, "the tree from the root"},
    {"ctree", NULL, COMMAND_REPORT, report_calltree, NULL},
    {"folded", NULL, COMMAND_REPORT, report_folded, "one line for each stack, for flame graphs"},
    {"source", "FUNCTION", COMMAND_REPORT, report_source,
     "annotated source of a function or a file"},
    {"disasm", "FUNCTION", COMMAND_REPORT, report_disasm, "annotated machine code"},
    {"data", NULL, COMMAND_REPORT, report_data,
     "events by data object, cache line, page and level"},
    {"threads", NULL, COMMAND_REPORT, report_threads, "the total by thread"},
    {"processes", NULL, COMMAND_REPORT, report_processes, "... by process"},
    {"phases", NULL, COMMAND_REPORT, report_phases, "... by the phases that the program labelled"},
    {"treestats", NULL, COMMAND_REPORT, report_treestats, "the size and shape of the tree"},
    {"metric_list", NULL, COMMAND_REPORT, report_metric_list, "the metrics present"},
    {"metrics", "LIST", COMMAND_SETTING, set_metrics,
     "the columns of text, such as e.%cpu:i.%cpu:name"},
    {"sort", "METRIC", COMMAND_SETTING, set_sort, "such as cpu, i.cpu or name"},
    {"limit", "N", COMMAND_SETTING, set_limit, "the most rows; 0 for all"},
    {"viewmode", "MODE", COMMAND_SETTING, set_viewmode, "user, expert or machine"},
    {"skid", "on|off", COMMAND_SETTING, set_skid,
     "charge time and cycles to the previous instruction"},
    {"trust_skid", "on|off", COMMAND_SETTING, set_trust_skid,
     "accept a correction that cannot be validated"},
    {"printmode", "FORMAT", COMMAND_SETTING, set_printmode, "text, csv or json"},
    {"json", NULL, COMMAND_SETTING, set_json, "the same as -printmode json"},
    {"jobs", "N", COMMAND_SETTING, set_jobs, "threads that load samples; 0 for one a processor"},
    {"archive", NULL, COMMAND_ACTION, complete_archive,
     "copy binaries, debug files and sources into the experiment"},
};

static const struct command *complain(const char *name, const GString *matches, GError **error)
{
    const char *names[G_N_ELEMENTS(commands)];
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        names[i] = commands[i].name;
    const char *nearest = text_nearest(name, names, G_N_ELEMENTS(names));
    if (matches->len)
        fail(error, FAILURE_USAGE, "-%s is ambiguous; it could be%s", name, matches->str);
    else if (nearest)
        fail(error, FAILURE_USAGE, "there is no command -%s; did you mean -%s?", name, nearest);
    else
        fail(error, FAILURE_USAGE, "there is no command -%s; 'analyzer --help' lists them", name);
    return NULL;
}

const struct command *command_find(const char *name, GError **error)
{
    const struct command *found = NULL;
    g_autoptr(GString) matches = g_string_new(NULL);
    unsigned count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(commands) && *name; i++) {
        if (g_ascii_strcasecmp(commands[i].name, name) == 0)
            return &commands[i];
        if (g_ascii_strncasecmp(commands[i].name, name, strlen(name)) == 0) {
            found = &commands[i];
            g_string_append_printf(matches, count++ ? ", -%s" : " -%s", found->name);
        }
    }
    return count == 1 ? found : complain(name, matches, error);
}

void commands_print_help(FILE *out)
{
    static const char *const headings[] = {
        "Reports", "Settings, which hold for the reports after them", "Actions"};
    fputs("Usage: analyzer [-COMMAND [ARGUMENT]]... [EXPERIMENT]...\n\n"
          "Without a report, it prints the overview and the top functions. Without an experiment, "
          "it reads\n"
          "the newest test.N.er here. Several experiments are summed. See analyzer(1).\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        const struct command *command = &commands[i];
        g_autofree char *usage = g_strjoin(" ", command->name, command->argument, NULL);
        if (!i || command[-1].kind != command->kind)
            fprintf(out, "\n%s:\n", headings[command->kind]);
        if (command->help)
            fprintf(out, "  -%-20s%s\n", usage, command->help);
    }
}
