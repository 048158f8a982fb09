#include "collector/record/exact.h"

#include "collector/plan/installation.h"
#include "collector/protocol/tracer_protocol.h"
#include "common/base/where.h"
#include "common/host/files.h"
#include "common/host/text.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

/* What the tool gets from tracer_option. */
struct tool_option {
    const char *name;
    const char *value;
};

/* Those that were given, and then one of zeros. The caller frees the array. */
static struct tool_option *tool_options(const struct options *asked)
{
    g_autofree char *limit = g_strdup_printf("%" PRIu64, asked->trace_limit);
    const struct tool_option all[] = {
        {"trace", asked->trace},
        {"trace-limit", asked->trace ? g_intern_string(limit) : NULL},
        {"comm", asked->communication},
        {"comm-tasks", asked->tasks},
        {"comm-stack", asked->counts_stack ? "" : NULL},
    };
    struct tool_option *given = g_new0(struct tool_option, G_N_ELEMENTS(all) + 1);
    for (size_t i = 0, count = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].value)
            given[count++] = all[i];
    return given;
}

/* The first option that only a sampled run can have, or NULL. */
static const char *sampling_option(const struct options *asked)
{
    const struct {
        bool is_given;
        const char *name;
    } others[] = {{asked->events->len, "-h"},    {asked->clock_period, "-p"},
                  {asked->has_branches, "-b"},   {asked->has_lock_waits, "-s"},
                  {asked->has_io_waits, "-i"},   {asked->heap_interval, "-H"},
                  {asked->outside, "--outside"}, {asked->window_start || asked->window_end, "-t"},
                  {asked->toggle_signal, "-y"}};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (others[i].is_given)
            return others[i].name;
    return NULL;
}

bool exact_check(const struct options *asked, GError **error)
{
    static const char *const modes[] = {"", "functions", "objects", "tasks", NULL};
    const char *name = asked->trace ? "--trace" : "--comm", *other = sampling_option(asked);
    if (asked->trace && asked->communication)
        return fail(error, FAILURE_USAGE,
                    "--trace and --comm cannot go together; record each in a run of its own");
    if (asked->pid)
        return fail(error, FAILURE_USAGE,
                    "%s cannot go with -P, since Valgrind must start the program; give its command "
                    "instead",
                    name);
    if (other)
        return fail(error, FAILURE_USAGE,
                    "%s cannot go with %s: it counts the whole run under Valgrind, and takes no "
                    "samples; leave %s out, or use it in a run of its own",
                    name, other, other);
    if (asked->communication && !g_strv_contains(modes, asked->communication))
        return fail(error, FAILURE_USAGE,
                    "bad mode '%s' for --comm: give functions, objects or tasks",
                    asked->communication);
    const char *where = asked->trace ? asked->trace : asked->tasks;
    struct where_item bad;
    if (where && *where && !where_check(where, &bad))
        return fail(error, FAILURE_USAGE, "bad item '%.*s' for --%s: %s", (int)bad.text_length,
                    bad.text, asked->trace ? "trace" : "comm-tasks", bad.problem);
    return true;
}

char *exact_find_tool(GError **error)
{
    g_autofree char *path = installation_tracer();
    if (path && access(path, X_OK) == 0)
        return g_steal_pointer(&path);
    fail(error, FAILURE_INPUT,
         "--trace and --comm need Valgrind, and this Stacktally was built without it (there is no "
         "%s); install valgrind (Debian) or valgrind-devel and valgrind-tools-devel (Fedora), then "
         "configure and build again",
         path ? path : "/proc/self/exe");
    return NULL;
}

int exact_start_failure(const char *path)
{
    char start[256] = "";
    auto_close const int fd = open_regular(path, NULL);
    const ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start - 1);
    if (size < 0)
        return errno;
    if (!g_str_has_prefix(start, "#!"))
        return strlen(start) < (size_t)size && !g_str_has_prefix(start, ELFMAG) ? ENOEXEC : 0;
    char *interpreter = start + 2 + strspn(start + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return *interpreter && access(interpreter, X_OK) ? errno : 0;
}

void exact_plan(struct plan *made)
{
    static const struct {
        const char *name;
        enum cause cause;
    } metrics[EXACT_METRICS] = {[EXACT_INSTRUCTIONS] = {"instructions", CAUSE_OTHER},
                                [EXACT_CALLS] = {"calls", CAUSE_OTHER},
                                [EXACT_READ] = {"bytes-read", CAUSE_MEMORY},
                                [EXACT_WRITTEN] = {"bytes-written", CAUSE_STORE}};
    *made = (struct plan){.metric_count = EXACT_METRICS,
                          .warnings = g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; i < EXACT_METRICS; i++)
        made->metrics[i] = (struct recorded_metric){.name = g_strdup(metrics[i].name),
                                                    .cause = metrics[i].cause,
                                                    .precision = PRECISION_EXACT,
                                                    .period = 1};
}

void exact_describe(const struct options *asked, json_t *details)
{
    g_autofree struct tool_option *given = tool_options(asked);
    for (const struct tool_option *option = given; option->name; option++)
        json_object_set_new(details, option->name,
                            text_json(*option->value ? option->value : "on"));
}

static void add_option(GPtrArray *words, const char *name, const char *value)
{
    g_ptr_array_add(words, g_strconcat(TRACER_OPTION_PREFIX, name, "=", value, NULL));
}

GStrv exact_command(const struct live_run *current, const char *path)
{
    /* The tool opens the log itself: Valgrind would leave a descriptor of it to the program. */
    static const char *const fixed[] = {
        "tracer",      "--tool=stacktally", "--command-line-only=yes", "--quiet",
        "--log-fd=-1", "--vgdb=no",         "--fair-sched=try",        "--max-threads=1100"};
    const struct options *asked = current->asked;
    const uint64_t usual_stack = 16 << 20, largest_stack = 1 << 30;
    GPtrArray *words = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        g_ptr_array_add(words, g_strdup(fixed[i]));
    struct rlimit stack = {0};
    if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur > usual_stack)
        g_ptr_array_add(words, g_strdup_printf("--main-stacksize=%" PRIu64,
                                               MIN((uint64_t)stack.rlim_cur, largest_stack)));
    add_option(words, "control", current->control_path);
    add_option(words, "name", asked->command[0]);
    g_autofree struct tool_option *given = tool_options(asked);
    for (const struct tool_option *option = given; option->name; option++)
        add_option(words, option->name, option->value);
    g_ptr_array_add(words, g_strconcat(*path == '-' ? "./" : "", path, NULL));
    for (char **word = asked->command + 1; *word; word++)
        g_ptr_array_add(words, g_strdup(*word));
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, false);
}

static void warn_of_unmatched(const char *option, const char *where, char *const *lines,
                              const struct launch *joined)
{
    struct where_item item;
    for (const char *list = where && *where ? where : NULL; where_next(&list, &item);) {
        g_autofree char *text = g_strndup(item.text, item.text_length);
        g_autofree char *line = g_strconcat(LOG_MATCHED, option, " ", text, NULL);
        if (item.kind == WHERE_RANGE || g_strv_contains((const char *const *)lines, line))
            continue;
        launch_warn(joined, "'%s' in --%s matched nothing: %s", text, option,
                    item.kind == WHERE_OBJECT
                        ? "no such file was loaded; 'analyzer -objects' lists those that were"
                    : item.kind == WHERE_DATA
                        ? "no loaded file has a variable of that name, unless a thread-local one, "
                          "which cannot be selected; check it with nm"
                        : "no loaded file has a function of that name; it may be inlined or "
                          "stripped, and 'analyzer -functions' lists those that ran");
    }
}

/* What Valgrind says when it gives up, or NULL if the line is something else. */
static const char *fatal_message(const char *line)
{
    static const char *const signs[] = {"valgrind: ", "Valgrind's memory management: out of",
                                        "Assertion '", "EXEC FAILED", "Use --max-threads"};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (strstr(line, signs[i]))
            return line + strspn(line, "=-0123456789 ");
    return NULL;
}

/* Returns whether the log is worth keeping. */
static bool explain(char *const *lines, const char *path, const struct launch *joined)
{
    g_autoptr(GHashTable) calls = g_hash_table_new(g_str_hash, g_str_equal);
    bool has_chatter = false, has_unknown = false, has_fatal = false;
    for (; *lines; lines++) {
        const char *line = *lines, *fatal = fatal_message(line);
        const char *call = strstr(line, "WARNING: unhandled ") ? strstr(line, "syscall: ") : NULL;
        has_chatter |= *line && *line != '@';
        if (g_str_has_prefix(line, LOG_UNKNOWN) && !has_unknown) {
            has_unknown = true;
            launch_warn(joined, "Valgrind does not know the instruction %s%s",
                        line + strlen(LOG_UNKNOWN),
                        strstr(line, "starts with 62 ") ? "; that is AVX-512" : "");
        } else if (call && g_hash_table_add(calls, (char *)call)) {
            launch_warn(joined,
                        "Valgrind does not know system call %s, so the program got ENOSYS; a newer "
                        "Valgrind may know it",
                        call + strlen("syscall: "));
        } else if (fatal && *line != '@' && !has_fatal) {
            has_fatal = true;
            launch_warn(joined, "Valgrind gave up and ended a process; %s has more than this: %s",
                        path, fatal);
        }
    }
    return has_chatter;
}

void exact_review(const struct live_run *ended)
{
    g_autofree char *path = run_file_path(ended->experiment_path, ended->name, TRACER_LOG_SUFFIX);
    g_autofree char *text = file_text("%s", path);
    if (!text)
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    warn_of_unmatched("trace", ended->asked->trace, lines, ended->launch);
    warn_of_unmatched("comm-tasks", ended->asked->tasks, lines, ended->launch);
    if (!explain(lines, path, ended->launch))
        unlink(path);
}
