#include "collector/plan/options.h"

#include "collector/plan/comm_options.h"
#include "common/host/text.h"

#include <getopt.h>
#include <signal.h>

#define LONGEST_TIME 1e17 /* nanoseconds: three years */
#define LONGEST_PERIOD (UINT64_C(1) << 56)

enum {
    OPTION_STRICT = 256,
    OPTION_HELP,
    OPTION_TRACE,
    OPTION_TRACE_LIMIT,
    OPTION_COMM,
    OPTION_COMM_TASKS,
    OPTION_COMM_STACK,
    OPTION_OUTSIDE,
    OPTION_JAVASCRIPT,
    OPTION_PYTHON,
    OPTION_KERNEL,
    OPTION_VIEW,
    OPTION_SELF_CHECK
};

const char options_help[] =
    "Usage: collect [options] [--] PROGRAM [ARGS...]\n"
    "Runs PROGRAM and records where it spends its time. View the result with analyzer.\n"
    "\n"
    "  -p on|hi|lo|off|N     sample CPU time every 1 ms, 0.25 ms, 10 ms, never, or N ms\n"
    "                        (Nu: microseconds); on unless -h is given\n"
    "  -w on|off|N           find where threads are blocked, every 1 ms (default), never, or N ms\n"
    "  -h EVENT[,PERIOD]...  sample counters, such as cycles, mem-loads or watch:SYMBOL;\n"
    "                        PERIOD is a count, on, hi, lo or auto\n"
    "  -h                    alone: list what this machine can count\n"
    "  -b                    record branch stacks with each counter sample\n"
    "  --strict              never substitute an event, or watch in turns\n"
    "  -s on|N               record waits for locks; sample those under N microseconds (on: 100)\n"
    "  -i on|N               the same for I/O and sleep\n"
    "  -H on|N               record the heap, sampled every N bytes (on: 64k to 512k; 1: all)\n"
    "  -P PID[,PID...]       attach to processes and their children until they end, or Ctrl-C\n"
    "  --outside             sample without preloading, as for static and Go programs\n"
    "  --trace[=WHERE]       record every instruction and memory access, under Valgrind\n"
    "  --trace-limit=SIZE    stop the trace at that size, such as 200M (default 1G)\n"
    "  --comm[=MODE]         record who reads whose bytes: functions, objects or tasks\n"
    "  --comm-tasks=WHERE    the same by task: each call of these functions is a node\n"
    "  --comm-stack          with either: count traffic on the stack too\n"
    "  -o NAME.er            the experiment (default: the first free test.N.er)\n"
    "  -O NAME.er            the same, but replace an experiment of that name\n"
    "  -a on|ldobjects|off   archive binaries, debug files and sources; no sources; nothing\n"
    "  -F on|off             follow child processes (default on)\n"
    "  -j on|off             record Java stacks in any JVM that starts (default on)\n"
    "  --javascript on|off   name JavaScript functions in any node that starts (default on)\n"
    "  --python on|off       record Python stacks in any CPython that starts (default on)\n"
    "  --kernel on|off       record the kernel's functions too, given the privilege (default on)\n"
    "  -t [START-]END        record only in that span of seconds\n"
    "  -y SIGNAL[,r]         toggle recording by signal; start paused, or with r running\n"
    "  -C TEXT               keep a comment in the experiment\n"
    "  -q                    print only warnings and errors\n"
    "  --view                afterwards, open the profile in the browser\n"
    "  --self-check          test sampling on this machine against known answers\n"
    "  --help, --version\n"
    "\n"
    "The exit status is the program's; 125 if collect fails; 126 or 127 if the program cannot\n"
    "be run or found. See collect(1).\n";

static const struct option long_options[] = {
    {"strict", no_argument, NULL, OPTION_STRICT},
    {"help", no_argument, NULL, OPTION_HELP},
    {"version", no_argument, NULL, 'V'},
    {"trace", optional_argument, NULL, OPTION_TRACE},
    {"trace-limit", required_argument, NULL, OPTION_TRACE_LIMIT},
    {"comm", optional_argument, NULL, OPTION_COMM},
    {"comm-tasks", required_argument, NULL, OPTION_COMM_TASKS},
    {"comm-stack", no_argument, NULL, OPTION_COMM_STACK},
    {"kernel", required_argument, NULL, OPTION_KERNEL},
    {"outside", no_argument, NULL, OPTION_OUTSIDE},
    {"javascript", required_argument, NULL, OPTION_JAVASCRIPT},
    {"python", required_argument, NULL, OPTION_PYTHON},
    {"view", no_argument, NULL, OPTION_VIEW},
    {"self-check", no_argument, NULL, OPTION_SELF_CHECK},
    {0}};

static bool is_word(const char *text, const char *word)
{
    return g_ascii_strcasecmp(text, word) == 0;
}

const char *archive_level_name(enum archive_level level)
{
    return level == ARCHIVE_ON ? "on" : level == ARCHIVE_OBJECTS ? "ldobjects" : "off";
}

static uint64_t named_interval(const char *text)
{
    if (is_word(text, "on") || is_word(text, "auto"))
        return INTERVAL_ON;
    if (is_word(text, "hi") || is_word(text, "high"))
        return INTERVAL_HI;
    return is_word(text, "lo") || is_word(text, "low") ? INTERVAL_LO : 0;
}

struct unit {
    const char *suffix;
    double nanoseconds;
};

/* A decimal number and one of `units`, which end with a NULL suffix. */
static bool parse_time(const char *text, const struct unit *units, uint64_t *time)
{
    char *end = NULL;
    const double number = g_ascii_strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return false;
    for (; units->suffix; units++)
        if (is_word(end, units->suffix) && number * units->nanoseconds < LONGEST_TIME) {
            *time = (uint64_t)(number * units->nanoseconds + 0.5); // NOLINT: never negative
            return true;
        }
    return false;
}

static bool parse_clock(int option, const char *text, uint64_t *period, GError **error)
{
    static const struct unit units[] = {{"", 1e6},  {"m", 1e6},  {"ms", 1e6},
                                        {"u", 1e3}, {"us", 1e3}, {0}};
    *period = named_interval(text);
    if (*period || is_word(text, "off") ||
        (parse_time(text, units, period) && *period >= SHORTEST_INTERVAL))
        return true;
    return fail(error, FAILURE_USAGE,
                "bad period '%s' for -%c: give on, hi, lo, off, or milliseconds from 0.05 up, such "
                "as 2 or 500u",
                text, option);
}

static bool parse_period(const char *text, struct event_request *event, GError **error)
{
    guint64 period = 0;
    event->interval = *text ? named_interval(text) : INTERVAL_ON;
    if (event->interval)
        return true;
    if (!g_ascii_string_to_unsigned(text, 10, 1, LONGEST_PERIOD, &period, NULL))
        return fail(error, FAILURE_USAGE,
                    "bad period '%s' for %s: give a whole number of events from 1 up, or on, hi, "
                    "lo or auto",
                    text, event->name);
    event->period = period;
    return true;
}

/* Splits at commas, but not at those of PMU/TERMS/. */
static GStrv split_events(const char *text)
{
    GPtrArray *words = g_ptr_array_new();
    bool is_in_terms = false;
    for (const char *start = text, *at = text; at == text || at[-1]; at++) {
        is_in_terms ^= *at == '/';
        if (!*at || (*at == ',' && !is_in_terms)) {
            g_ptr_array_add(words, g_strstrip(g_strndup(start, (size_t)(at - start))));
            start = at + 1;
        }
    }
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, false);
}

static bool parse_events(const char *text, GArray *events, GError **error)
{
    if (*text == '{')
        return fail(error, FAILURE_USAGE,
                    "-h takes no groups of events; leave out the braces of %s", text);
    g_auto(GStrv) words = split_events(*text ? text : ",");
    bool follows_name = false;
    for (char **word = words; *word; word++) {
        const bool is_period = !g_ascii_isalpha(**word) || named_interval(*word);
        if (is_period && !follows_name)
            return fail(
                error, FAILURE_USAGE,
                "-h %s lacks an event's name: give EVENT[,PERIOD], such as cycles or page-faults,1",
                text);
        if (!is_period)
            g_array_append_val(events, ((struct event_request){g_strdup(*word), 0, INTERVAL_ON}));
        else if (!parse_period(*word, &g_array_index(events, struct event_request, events->len - 1),
                               error))
            return false;
        follows_name = !is_period;
    }
    return true;
}

static bool parse_window(const char *text, struct options *parsed, GError **error)
{
    static const struct unit units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {0}};
    const char *dash = strchr(text, '-');
    g_autofree char *start = dash ? g_strndup(text, (size_t)(dash - text)) : g_strdup("0");
    const char *end = !dash ? text : dash[1] ? dash + 1 : "0";
    if (parse_time(start, units, &parsed->window_start) &&
        parse_time(end, units, &parsed->window_end) &&
        (parsed->window_end > parsed->window_start || (dash && !parsed->window_end)))
        return true;
    return fail(error, FAILURE_USAGE,
                "bad span '%s' for -t: give END or START-END in seconds, with END after START, "
                "such as 10 or 2-5",
                text);
}

/* Only signals that mean nothing to the kernel or to libc. */
static int toggle_signal_named(const char *name)
{
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2}, {"HUP", SIGHUP},    {"INT", SIGINT},
                   {"QUIT", SIGQUIT}, {"TERM", SIGTERM}, {"ALRM", SIGALRM},  {"VTALRM", SIGVTALRM},
                   {"PROF", SIGPROF}, {"PWR", SIGPWR},   {"WINCH", SIGWINCH}};
    guint64 number = 0;
    g_ascii_string_to_unsigned(name, 10, 1, NSIG, &number, NULL);
    name += g_ascii_strncasecmp(name, "SIG", 3) ? 0 : 3;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        if (is_word(name, signals[i].name) || (int)number == signals[i].number)
            return signals[i].number;
    return (int)number >= SIGRTMIN && (int)number <= SIGRTMAX ? (int)number : 0;
}

static bool parse_toggle(const char *text, struct options *parsed, GError **error)
{
    parsed->starts_paused = !g_str_has_suffix(text, ",r");
    g_autofree char *name = g_strndup(text, strlen(text) - (parsed->starts_paused ? 0 : 2));
    parsed->toggle_signal = toggle_signal_named(name);
    return parsed->toggle_signal ||
           fail(error, FAILURE_USAGE,
                "bad signal '%s' for -y: give one that is free for it, such as USR1 or USR2,r",
                text);
}

static bool parse_archive(const char *text, enum archive_level *level, GError **error)
{
    if (is_word(text, "on") || is_word(text, "src") || is_word(text, "usedsrc"))
        *level = ARCHIVE_ON;
    else if (is_word(text, "ldobjects") || is_word(text, "usedldobjects"))
        *level = ARCHIVE_OBJECTS;
    else if (is_word(text, "off"))
        *level = ARCHIVE_OFF;
    else
        return fail(error, FAILURE_USAGE, "bad value '%s' for -a: give on, ldobjects or off", text);
    return true;
}

static bool parse_threshold(int option, const char *text, bool *is_on, uint64_t *threshold,
                            GError **error)
{
    static const struct unit units[] = {{"", 1e3},  {"u", 1e3},  {"us", 1e3},
                                        {"m", 1e6}, {"ms", 1e6}, {0}};
    *is_on = !is_word(text, "off");
    *threshold = is_word(text, "all") ? 0 : USUAL_WAIT_THRESHOLD;
    return !*is_on || is_word(text, "on") || is_word(text, "all") || is_word(text, "calibrate") ||
           parse_time(text, units, threshold) ||
           fail(error, FAILURE_USAGE,
                "bad threshold '%s' for -%c: give on, off, or microseconds, such as 50; 0 records "
                "every wait",
                text, option);
}

static const struct unit byte_units[] = {
    {"", 1}, {"k", 1 << 10}, {"m", 1 << 20}, {"g", 1 << 30}, {0}};

static bool parse_heap(const char *text, uint64_t *interval, GError **error)
{
    *interval = is_word(text, "on") ? USUAL_HEAP_INTERVAL : 0;
    return *interval || is_word(text, "off") ||
           (parse_time(text, byte_units, interval) && *interval) ||
           fail(error, FAILURE_USAGE,
                "bad interval '%s' for -H: give on, off, or bytes, such as 64k; 1 records every "
                "allocation",
                text);
}

/* pidof separates them with spaces, and pgrep with line feeds. */
static bool parse_pids(const char *text, struct options *parsed, GError **error)
{
    g_auto(GStrv) items = g_strsplit_set(*text ? text : ",", ", \n", 0);
    parsed->pids = parsed->pids ? parsed->pids : g_array_new(false, false, sizeof(pid_t));
    for (char **item = items; *item; item++) {
        guint64 number = 0;
        if (!g_ascii_string_to_unsigned(*item, 10, 1, INT32_MAX, &number, NULL))
            return fail(error, FAILURE_USAGE,
                        "bad process ID '%s' for -P: give numbers with commas between them, as "
                        "'pgrep -d,' prints them",
                        *item);
        guint at = 0;
        while (at < parsed->pids->len && g_array_index(parsed->pids, pid_t, at) != (pid_t)number)
            at++;
        if (at == parsed->pids->len)
            g_array_append_vals(parsed->pids, &(pid_t){(pid_t)number}, 1);
        parsed->pid = g_array_index(parsed->pids, pid_t, 0);
    }
    return true;
}

static bool refuse_unknown(const char *word, GError **error)
{
    static const char *const names[] = {
        "--strict", "--help",       "--version",    "--trace",   "--trace-limit",
        "--comm",   "--comm-tasks", "--comm-stack", "--outside", "--self-check",
        "--view",   "--javascript", "--python",     "--kernel"};
    const char *nearest = text_nearest(word, names, G_N_ELEMENTS(names));
    return nearest
               ? fail(error, FAILURE_USAGE, "unknown option %s; did you mean %s?", word, nearest)
               : fail(error, FAILURE_USAGE, "unknown option %s; see 'collect --help'", word);
}

/* `word` is the argument in which the option stands. */
static bool take_option(int option, const char *value, const char *word, struct options *parsed,
                        GError **error)
{
    switch (option) {
    case 'p':
        return parse_clock(option, value, &parsed->clock_period, error);
    case 'w':
        return parse_clock(option, value, &parsed->wall_interval, error);
    case 'h':
        return parse_events(value, parsed->events, error);
    case 'o':
    case 'O':
        parsed->experiment = value;
        parsed->may_replace = option == 'O';
        return true;
    case 'a':
        return parse_archive(value, &parsed->archive, error);
    case 'C':
        g_ptr_array_add(parsed->comments, (char *)value);
        return true;
    case 'F':
        parsed->follows_children = is_word(value, "on") || is_word(value, "all");
        return parsed->follows_children || is_word(value, "off") ||
               fail(error, FAILURE_USAGE, "bad value '%s' for -F: give on or off", value);
    case 'j':
        parsed->has_java_stacks = is_word(value, "on");
        return parsed->has_java_stacks || is_word(value, "off") ||
               fail(error, FAILURE_USAGE, "bad value '%s' for -j: give on or off", value);
    case OPTION_JAVASCRIPT:
        parsed->has_javascript_stacks = is_word(value, "on");
        return parsed->has_javascript_stacks || is_word(value, "off") ||
               fail(error, FAILURE_USAGE, "bad value '%s' for --javascript: give on or off", value);
    case OPTION_PYTHON:
        parsed->has_python_stacks = is_word(value, "on");
        return parsed->has_python_stacks || is_word(value, "off") ||
               fail(error, FAILURE_USAGE, "bad value '%s' for --python: give on or off", value);
    case OPTION_KERNEL:
        parsed->has_kernel_stacks = is_word(value, "on");
        return parsed->has_kernel_stacks || is_word(value, "off") ||
               fail(error, FAILURE_USAGE, "bad value '%s' for --kernel: give on or off", value);
    case 't':
        return parse_window(value, parsed, error);
    case 'y':
        return parse_toggle(value, parsed, error);
    case 'b':
        parsed->has_branches = true;
        return true;
    case 's':
        return parse_threshold(option, value, &parsed->has_lock_waits, &parsed->lock_threshold,
                               error);
    case 'i':
        return parse_threshold(option, value, &parsed->has_io_waits, &parsed->io_threshold, error);
    case 'H':
        parsed->is_heap_paced = is_word(value, "on");
        return parse_heap(value, &parsed->heap_interval, error);
    case 'P':
        return parse_pids(value, parsed, error);
    case OPTION_TRACE:
        parsed->trace = value ? value : "";
        return true;
    case OPTION_TRACE_LIMIT:
        return (parse_time(value, byte_units, &parsed->trace_limit) && parsed->trace_limit) ||
               fail(error, FAILURE_USAGE,
                    "bad size '%s' for --trace-limit: give bytes, such as 200M or 8G", value);
    case OPTION_COMM:
        parsed->communication = value ? value : "";
        return true;
    case OPTION_OUTSIDE:
        parsed->outside = "--outside was given";
        return true;
    case OPTION_COMM_TASKS:
        parsed->tasks = value;
        return true;
    case OPTION_COMM_STACK:
        parsed->counts_stack = true;
        return true;
    case OPTION_VIEW:
        parsed->opens_page = true;
        return true;
    case 'q':
        parsed->is_quiet = true;
        return true;
    case OPTION_STRICT:
        parsed->is_strict = true;
        return true;
    case OPTION_SELF_CHECK:
        parsed->action = ACTION_SELF_CHECK;
        return true;
    case OPTION_HELP:
    case 'V':
        parsed->action = option == 'V' ? ACTION_VERSION : ACTION_HELP;
        return true;
    case ':':
        parsed->action = ACTION_LIST_EVENTS;
        return optopt == 'h' ||
               (g_str_has_prefix(word, "--")
                    ? fail(error, FAILURE_USAGE, "%s needs a value; see 'collect --help'", word)
                    : fail(error, FAILURE_USAGE, "-%c needs a value; see 'collect --help'",
                           optopt));
    case '?':
        return refuse_unknown(word, error);
    default:
        return (option == 'S' && is_word(value, "off")) ||
               fail(error, FAILURE_USAGE,
                    "-%c is a gprofng option that is not in this release; see 'collect --help' for "
                    "what is",
                    option);
    }
}

static void clear_request(void *request)
{
    g_free(((struct event_request *)request)->name);
}

bool options_parse(int count, char **arguments, struct options *parsed, GError **error)
{
    const uint64_t unset = UINT64_MAX;
    *parsed = (struct options){.clock_period = unset,
                               .wall_interval = INTERVAL_ON,
                               .events = g_array_new(false, false, sizeof(struct event_request)),
                               .follows_children = true,
                               .has_java_stacks = true,
                               .has_javascript_stacks = true,
                               .has_python_stacks = true,
                               .has_kernel_stacks = true,
                               .comments = g_ptr_array_new()};
    g_array_set_clear_func(parsed->events, clear_request);
    optind = 0;
    while (parsed->action == ACTION_RECORD) {
        const char *word = arguments[MIN(MAX(optind, 1), count)];
        const int option = getopt_long(
            count, arguments, "+:p:w:h:o:O:a:C:F:t:y:qVbj:s:i:H:S:P:J:l:n", long_options, NULL);
        if (option < 0)
            break;
        if (!take_option(option, optarg, word, parsed, error))
            return false;
    }
    if (parsed->action == ACTION_SELF_CHECK && count > 2)
        return fail(error, FAILURE_USAGE,
                    "--self-check runs its own loops with its own options; give it alone");
    if (parsed->action != ACTION_RECORD)
        return true;
    if (parsed->trace_limit && !parsed->trace)
        return fail(error, FAILURE_USAGE, "--trace-limit has no trace to limit; add --trace");
    if (parsed->trace && !parsed->trace_limit)
        parsed->trace_limit = 1 << 30;
    if (!comm_options_settle(parsed, error))
        return false;
    if (parsed->clock_period == unset)
        parsed->clock_period =
            parsed->events->len || parsed->trace || parsed->communication ? 0 : INTERVAL_ON;
    if (parsed->pid && optind < count)
        return fail(
            error, FAILURE_USAGE,
            "-P attaches to a running process, so it cannot run %s too; give one of the two",
            arguments[optind]);
    if (!parsed->pid && optind >= count)
        return fail(error, FAILURE_USAGE,
                    "no program to run: give 'collect [options] PROGRAM [ARGS...]', or see "
                    "'collect --help'");
    parsed->command = arguments + optind;
    return parsed->clock_period || parsed->events->len || parsed->has_lock_waits ||
           parsed->has_io_waits || parsed->heap_interval || parsed->trace ||
           parsed->communication ||
           fail(error, FAILURE_USAGE, "-p off leaves nothing to record; add an event with -h");
}

void options_clear(struct options *parsed)
{
    g_clear_pointer(&parsed->events, g_array_unref);
    g_clear_pointer(&parsed->pids, g_array_unref);
    g_clear_pointer(&parsed->comments, g_ptr_array_unref);
}
