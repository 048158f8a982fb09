#include "collector/selfcheck/checker.h"

#include "collector/plan/installation.h"

#include <stdio.h>
#include <sys/resource.h>

enum { TITLE_WIDTH = 34, FEW_FILES = 1024, LONGEST_CPU_TIME = 60 };

#define HEAVY_SHARE 0.75
#define STANDARD_ERRORS 5

void checker_say(const char *verdict, const char *title, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format), *line = text_printable(text);
    g_autoptr(GString) anonymous = g_string_new(line); /* a message may hold a path */
    if (strlen(g_get_home_dir()) > 1)
        g_string_replace(anonymous, g_get_home_dir(), "~", 0);
    printf("  %-6s %-*s %s\n", verdict, TITLE_WIDTH, title, anonymous->str);
    fflush(stdout);
}

void checker_judge(struct checker *checker, bool is_right, const char *title, const char *format,
                   ...)
{
    g_autofree char *text = FORMATTED(format);
    checker_say(is_right ? "ok" : "FAILED", title, "%s", text);
    ++*(is_right ? &checker->passed : &checker->failed);
}

static void lower_limit(unsigned resource, rlim_t most)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    limit.rlim_cur = MIN(limit.rlim_cur, most);
    setrlimit(resource, &limit);
}

static void confine(void *argument)
{
    const struct run_request *request = argument;
    if (request->cpus)
        sched_setaffinity(0, sizeof *request->cpus, request->cpus);
    if (request->has_few_files)
        lower_limit(RLIMIT_NOFILE, FEW_FILES);
    lower_limit(RLIMIT_CPU, LONGEST_CPU_TIME); /* a storm of interrupts must end in a verdict */
}

static void add_words(GPtrArray *command, const char *words)
{
    g_auto(GStrv) list = g_strsplit(words, " ", -1);
    for (char **word = list; *word; word++)
        if (**word)
            g_ptr_array_add(command, g_strdup(*word));
}

/* What the command printed; or NULL, once that is reported. */
static json_t *json_from(struct checker *checker, struct run_request *request, GPtrArray *command)
{
    g_autofree char *output = NULL, *messages = NULL;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "DEBUGINFOD_URLS", "", true);
    int status = 0;
    g_ptr_array_add(command, NULL);
    json_t *json = g_spawn_sync(NULL, (char **)command->pdata, environment, G_SPAWN_DEFAULT,
                                confine, request, &output, &messages, &status, &error) &&
                           !status
                       ? json_loads(output, 0, NULL)
                       : NULL;
    if (!json)
        checker_judge(checker, false, request->title, "%s did not finish: %s",
                      (const char *)command->pdata[0],
                      error       ? error->message
                      : *messages ? g_strchomp(messages)
                                  : "it was killed");
    return json;
}

json_t *checker_run(struct checker *checker, struct run_request request)
{
    g_autoptr(GPtrArray) collect = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(collect, g_file_read_link("/proc/self/exe", NULL));
    add_words(collect, request.flags);
    add_words(collect, "-q -a off -O");
    g_ptr_array_add(collect, g_strdup(checker->experiment));
    g_ptr_array_add(collect, g_strdup(checker->loops));
    add_words(collect, request.loop);
    g_autoptr(json_t) known = json_from(checker, &request, collect);

    g_autoptr(GPtrArray) analyzer = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(analyzer, installation_analyzer());
    add_words(analyzer, "-json -viewmode machine -overview -functions");
    add_words(analyzer, request.reports ? request.reports : "");
    g_ptr_array_add(analyzer, g_strdup(checker->experiment));
    json_t *result = known ? json_from(checker, &request, analyzer) : NULL;
    if (result)
        json_object_set(result, "known", known);
    return result;
}

json_t *checker_run_unless(struct checker *checker, const char *obstacle,
                           struct run_request request)
{
    if (!obstacle)
        return checker_run(checker, request);
    checker_say("lacks", request.title, "%s", obstacle);
    return NULL;
}

json_t *member_at(const json_t *json, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, " ", -1);
    for (char **key = keys; *key; key++)
        json = json_object_get(json, *key);
    return (json_t *)json;
}

double number_at(const json_t *json, const char *path)
{
    return json_number_value(member_at(json, path));
}

json_t *row_named(const json_t *result, const char *report, const char *name)
{
    const json_t *rows = json_object_get(result, report);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (g_strcmp0(json_string_value(member_at(json_array_get(rows, i), "name")), name) == 0)
            return json_array_get(rows, i);
    return NULL;
}

double function_amount(const json_t *result, const char *function, const char *flavour,
                       const char *metric)
{
    return json_number_value(
        json_object_get(member_at(row_named(result, "functions", function), flavour), metric));
}

void check_split(struct checker *checker, const char *title, const char *flags, const char *metric)
{
    g_autoptr(json_t) result =
        checker_run(checker, (struct run_request){title, flags, .loop = "split"});
    if (!result)
        return;
    const double heavy = function_amount(result, "heavy", "inclusive", metric),
                 both = heavy + function_amount(result, "light", "inclusive", metric),
                 samples = number_at(result, "overview samples"),
                 proven = number_at(result, "overview proven_stacks"),
                 seconds = number_at(result, "known cpu") / 1e9,
                 troubles = number_at(result, "overview lost_samples") +
                            number_at(result, "overview throttles"),
                 share = both > 0 ? heavy / both : 0, rate = samples / seconds;
    /* Samples differ in weight, which is worth a tenth of their number. */
    const double variance = HEAVY_SHARE * (1 - HEAVY_SHARE) / MAX(0.9 * samples, 1);
    checker_judge(checker,
                  both > 0 &&
                      (share - HEAVY_SHARE) * (share - HEAVY_SHARE) <=
                          STANDARD_ERRORS * STANDARD_ERRORS * variance &&
                      proven >= LEAST_PROVEN * samples && troubles == 0,
                  title, "%.1f%% for 75%%; %.0f of %.0f stacks proven; %.0f lost or throttled",
                  100 * share, proven, samples, troubles);
    if (strcmp(metric, "cpu") == 0) {
        const double unsampled = function_amount(result, "<Unsampled>", "exclusive", metric),
                     total = number_at(result, "overview totals cpu");
        checker_judge(checker,
                      total > 0.95 * seconds && total < 1.05 * seconds && unsampled < 0.1 * total,
                      "  its total", "%.3f s, of which %.3f s unsampled; the kernel has %.3f s",
                      total, unsampled, seconds);
    } else {
        checker_judge(checker, rate > 500 && rate < 2000, "  its period",
                      "%.0f samples a second, for about 1000", rate);
    }
}
