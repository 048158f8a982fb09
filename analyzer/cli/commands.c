#include "analyzer/cli/commands.h"

#include "analyzer/cli/foreign.h"
#include "analyzer/cli/session.h"
#include "analyzer/cli/settings.h"
#include "analyzer/exports/export.h"
#include "analyzer/exports/viewing.h"
#include "analyzer/features/communication/commands.h"
#include "analyzer/features/heap/allocations.h"
#include "analyzer/features/openmp/regions.h"
#include "analyzer/features/trace/print.h"
#include "analyzer/features/waits/commands.h"
#include "common/host/text.h"

// clang-format off
#define REPORT(name, function, help) {name, NULL, COMMAND_REPORT, help, .run = (function)}
#define CHECKED(name, function, help) {name, NULL, COMMAND_REPORT, help, .run_checked = (function)}
#define GATHERING(name, function, by, help) {name, NULL, COMMAND_REPORT, help, .run_checked = (function), .gatherer = &(by)}
#define ABOUT(name, argument, function, help) {name, argument, COMMAND_REPORT, help, .run_with_one = (function)}
#define SETTING(name, argument, function, help) {name, argument, COMMAND_SETTING, help, .set = (function)}
#define CONTROL(name, argument, function, help) {name, argument, COMMAND_CONTROL, help, .steer = (function)}

const struct command commands[] = {
    REPORT("overview", report_overview, "command, totals, and how far to trust them"),
    REPORT("header", report_header, "every recorded setting"),
    REPORT("experiment_list", report_header, NULL),
    CHECKED("findings", report_findings, "common causes of slowness, each with its line"),
    REPORT("hotspots", report_hotspots, "your own lines, with the library calls that they make"),
    REPORT("functions", report_functions, "exclusive and inclusive metrics by function"),
    REPORT("objects", report_objects, "... by load object"),
    REPORT("object_list", report_objects, NULL),
    REPORT("lines", report_lines, "... by source line"),
    REPORT("pcs", report_pcs, "... by instruction"),
    ABOUT("fsingle", "FUNCTION", report_fsingle, "one function's metrics"),
    REPORT("fsummary", report_fsummary, "... and every function's"),
    REPORT("callers-callees", report_callers_callees, "each function's callers and callees"),
    REPORT("gprof", report_callers_callees, NULL),
    ABOUT("csingle", "FUNCTION", report_csingle, "one function's callers and callees"),
    REPORT("calltree", report_calltree, "the tree from the root"),
    REPORT("ctree", report_calltree, NULL),
    REPORT("bottomup", report_bottomup, "the tree from the leaves"),
    REPORT("hotpath", report_hotpath, "the heaviest path from the root"),
    REPORT("folded", report_folded, "one line for each stack, for flame graphs"),
    ABOUT("source", "FUNCTION", report_source, "annotated source of a function or a file"),
    ABOUT("disasm", "FUNCTION", report_disasm, "annotated machine code"),
    GATHERING("data", report_data, data_gatherer, "events by data object, cache line, page and level"),
    GATHERING("branches", report_branches, branches_gatherer, "recorded branches and their mispredictions"),
    CHECKED("allocs", report_allocs, "the heap's allocations by call stack"),
    CHECKED("leaks", report_leaks, "... and those that were never freed"),
    CHECKED("blocked", report_blocked, "where threads were blocked, and not idle"),
    GATHERING("locks", report_locks, locks_gatherer, "waits by lock, with who waited, who released, and deadlocks"),
    GATHERING("files", report_files, files_gatherer, "blocked time and bytes by file or socket"),
    REPORT("threads", report_threads, "the total by thread"),
    REPORT("thread_list", report_threads, NULL),
    REPORT("lwp_list", report_threads, NULL),
    REPORT("processes", report_processes, "... by process"),
    REPORT("programs", report_programs, "... by program"),
    REPORT("phases", report_phases, "... by the phases that the program labelled"),
    GATHERING("regions", report_regions, regions_gatherer, "... by OpenMP region, with its imbalance"),
    CHECKED("ranks", report_ranks, "... by MPI rank"),
    CHECKED("imbalance", report_imbalance, "each function's minimum, mean and maximum across ranks"),
    GATHERING("samples", report_samples, samples_gatherer, "each sample, in order of time"),
    CHECKED("trace", report_trace, "every instruction and memory access, in order"),
    CHECKED("comm", report_comm, "bytes from producer to consumer, after collect --comm"),
    CHECKED("comm_matrix", report_comm_matrix, "... as a matrix"),
    CHECKED("comm_functions", report_comm_functions, "bytes read and written by function or task"),
    CHECKED("comm_objects", report_comm_objects, "... by global and allocation site"),
    CHECKED("comm_consumers", report_comm_consumers, "each object's readers, the last first"),
    CHECKED("comm_summary", report_comm_summary, "its totals, and the size of the shadow memory"),
    REPORT("treestats", report_treestats, "the size and shape of the tree"),
    REPORT("metric_list", report_metric_list, "the metrics present"),

    SETTING("metrics", "LIST", set_metrics, "the columns of text, such as e.%cpu:i.%cpu:name"),
    SETTING("sort", "METRIC", set_sort, "such as cpu, i.cpu or name"),
    SETTING("limit", "N", set_limit, "the most rows; 0 for all"),
    SETTING("viewmode", "own|user|expert|machine", set_viewmode, "only your code; the program as written; or as it ran"),
    SETTING("own", "PATTERN", set_own, "the paths or load objects that are your own code; or ''"),
    SETTING("kernel", "on|off", set_kernel, "the kernel's functions under system time, if root recorded it"),
    SETTING("name", "fitted|short|long|mangled", set_name_style, "how text shows C++ and Rust names"),
    SETTING("process_select", "LIST", select_processes, "only these processes, such as 1,3-5 or rank:0-3; or all"),
    SETTING("thread_select", "LIST", select_threads, "only these threads; or all"),
    SETTING("lwp_select", "LIST", select_threads, NULL),
    SETTING("time", "A-B", select_time, "only that span of seconds; or all"),
    SETTING("phase_select", "LABEL", select_phase, "only that phase; or all"),
    SETTING("focus", "REGEX", select_focus, "only stacks with a function that matches; or ''"),
    SETTING("ignore", "REGEX", select_ignored, "only stacks without one; or ''"),
    SETTING("trace_select", "WHERE", select_trace, "only that part of a trace, such as f+,data:x; or all"),
    SETTING("trace_show", "LIST", set_trace_details, "add symbols,lines,branches,kernel to a trace; or all, none"),
    SETTING("object_hide", "OBJECT", hide_objects, "fold a library into one frame"),
    SETTING("object_api", "OBJECT", show_only_entries, "keep only its entry points"),
    SETTING("object_show", "OBJECT", show_objects, "undo those; 'all' for every library"),
    SETTING("compare", "on|delta|ratio|off", set_compare, "experiments side by side"),
    SETTING("drift", "on|off", set_drift, "put a change that all functions share down to the machine"),
    SETTING("skid", "auto|on|off", set_skid, "charge time and cycles to the previous instruction"),
    SETTING("trust_skid", "on|off", set_trust_skid, "accept a correction that cannot be validated"),
    SETTING("comm_by", "functions|objects|tasks|lines|threads|recorded", set_comm_by, "the nodes of communication"),
    SETTING("comm_wrappers", "REGEX", set_comm_wrappers, "name heap blocks by the callers of these; or ''"),
    SETTING("printmode", "text|csv|json", set_printmode, "the format of reports"),
    SETTING("json", NULL, set_json, "the same as -printmode json"),
    SETTING("arguments", "on|off", set_arguments, "whether exports hold command-line arguments; off by default"),
    SETTING("sources", "on|off", set_sources, "whether exports hold source text; on by default"),
    {"outfile", "FILE", COMMAND_SETTING, "write reports there; - for standard output", .steer = set_outfile},
    {"appendfile", "FILE", COMMAND_SETTING, "... after what it holds", .steer = set_appendfile},
    {"pathmap", "OLD NEW", COMMAND_SETTING, "look for moved files there", .run_with_two = add_path_map},
    SETTING("jobs", "N", set_jobs, "threads that load samples; 0 for one a processor"),

    {"export", "html|svg|pprof|callgrind|firefox|sqlite|dot|callgraph FILE", COMMAND_ACTION, "write the profile in that format", .run_with_two = run_export},
    {"view", NULL, COMMAND_ACTION, "write the page and open it in the browser", .run_checked = view_page},
    {"archive", NULL, COMMAND_ACTION, "copy binaries, debug files and sources into the experiment", .run_checked = complete_archive},
    {"merge", "OUT.er", COMMAND_ACTION, "write the sum as one experiment", .run_with_one = merge_experiments},

    CONTROL("script", "FILE", run_script, "commands from a file, one a line; a lone - prompts for them"),
    CONTROL("fail_on_regression", "PERCENT", set_regression_limit, "compare, and exit with 3 after a larger rise"),
    CONTROL("help", NULL, run_help, "this list"),
    CONTROL("quit", NULL, run_quit, "end a script or the prompt"),
    CONTROL("exit", NULL, run_quit, NULL),
    {0},
};
// clang-format on

enum { COMMAND_COUNT = G_N_ELEMENTS(commands) - 1 };

bool command_shows_instructions(const struct command *command)
{
    return command->run == report_pcs || command->run_with_one == report_disasm ||
           command->run_checked == report_samples || command->run_checked == view_page ||
           command->run_with_two == run_export;
}

bool command_run(const struct command *command, struct analysis *analysis,
                 const char *const arguments[], GError **error)
{
    if (command_shows_instructions(command))
        analysis_need_instructions(analysis);
    if (command->run_checked)
        return command->run_checked(analysis, error);
    if (command->run_with_one)
        return command->run_with_one(analysis, arguments[0], error);
    if (command->run_with_two)
        return command->run_with_two(analysis, arguments[0], arguments[1], error);
    if (command->set)
        return command->set(analysis, arguments[0], error);
    command->run(analysis);
    return true;
}

static const struct command *complain(const char *name, const GString *matches, GError **error)
{
    const char *names[COMMAND_COUNT];
    for (size_t i = 0; i < COMMAND_COUNT; i++)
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
    for (size_t i = 0; i < COMMAND_COUNT && *name; i++) {
        if (g_ascii_strcasecmp(commands[i].name, name) == 0)
            return &commands[i];
        if (g_ascii_strncasecmp(commands[i].name, name, strlen(name)) == 0 &&
            (commands[i].help || !count)) {
            found = &commands[i];
            g_string_append_printf(matches, count++ ? ", -%s" : " -%s", found->name);
        }
    }
    if (explain_foreign_command(name, error))
        return NULL;
    return count == 1 ? found : complain(name, matches, error);
}

void commands_print_help(FILE *out)
{
    static const char *const headings[] = {
        "Reports", "Settings, which hold for the reports after them", "Actions", "Control"};
    fputs("Usage: analyzer [-COMMAND [ARGUMENT]]... [EXPERIMENT]...\n"
          "       analyzer [-COMMAND [ARGUMENT]]... BEFORE... -vs AFTER...\n\n"
          "Without a report, it prints the overview, the findings, the hot spots and the top\n"
          "functions. Without an experiment, it reads the newest test.N.er here. Several "
          "experiments\n"
          "are summed; -vs compares two groups of repeated runs. See analyzer(1).\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        const struct command *command = &commands[i];
        g_autofree char *usage = g_strjoin(" ", command->name, command->argument, NULL);
        if (!i || command[-1].kind != command->kind)
            fprintf(out, "\n%s:\n", headings[command->kind]);
        if (command->help)
            fprintf(out, "  -%-29s  %s\n", usage, command->help);
    }
}
