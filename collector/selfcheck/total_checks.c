#include "collector/selfcheck/checks.h"
#include "collector/selfcheck/loops/loops.h"
#include "common/store/portable_events.h"

#define TOLERANCE 0.02
#define BRIEF_TOLERANCE 0.03
#define SCALED_TOLERANCE 0.3 /* a brief loop has few turns */

/* What the start and the end of a process may cause, outside the loop's own count; and what may
 * pass without a sample. */
enum { FRINGE = 100000, UNSAMPLED = 1000, EVERY_CORE = MAX_CORE_TYPES };

/* The loop's name, and the event on that core type for it to count. The caller frees it. */
static char *counting_loop(const struct machine *machine, const char *loop,
                           const struct portable_event *event, uint32_t core_type)
{
    GString *words = g_string_new(loop);
    for (uint32_t i = 0; i < MAX(machine->core_type_count, 1); i++) {
        const uint64_t type = machine_is_hybrid(machine) ? machine->core_types[i].type : 0;
        if (core_type == EVERY_CORE || core_type == i)
            g_string_append_printf(words, " %u:%" G_GUINT64_FORMAT, event->type,
                                   event->config | type << PMU_TYPE_SHIFT);
    }
    return g_string_free(words, false);
}

static void judge_total(struct checker *checker, const char *title, const json_t *result,
                        const char *metric, double tolerance)
{
    const double enabled = number_at(result, "known enabled"),
                 running = number_at(result, "known running"),
                 total = json_number_value(
                     json_object_get(member_at(result, "overview totals"), metric));
    if (running == 0) {
        checker_say("note", title, "%.0f sampled; no second counter is free to compare with",
                    total);
        return;
    }
    const bool is_scaled =
        json_array_size(member_at(result, "overview multiplexed")) || running < 0.98 * enabled;
    const double counted = number_at(result, "known count") * MAX(enabled / running, 1),
                 margin = counted * (is_scaled ? SCALED_TOLERANCE : tolerance),
                 samples = number_at(result, "overview samples");
    const bool agrees = total >= counted - margin - UNSAMPLED && total <= counted + margin + FRINGE;
    checker_judge(checker, agrees && (samples > 0 || counted < UNSAMPLED), title,
                  "%.0f in %.0f samples%s a plain count is %.0f%s", total, samples,
                  agrees ? ";" : ", but", counted, is_scaled ? "; the counters took turns" : "");
}

static bool may_run_on(const cpu_set_t *cpus)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (cpus)
        CPU_AND(&allowed, &allowed, cpus);
    return CPU_COUNT(&allowed);
}

static bool opens(const struct machine *machine, const struct portable_event *event,
                  uint64_t core_type)
{
    struct perf_event_attr attr = machine_clock_event(INTERVAL_ON);
    attr.type = event->type;
    attr.config = event->config | core_type << PMU_TYPE_SHIFT;
    return machine_try(machine, &attr) == 0;
}

static void check_on_core(struct checker *checker, const struct portable_event *event,
                          uint32_t index)
{
    const struct machine *machine = checker->machine;
    const struct core_type *core = &machine->core_types[index];
    const bool is_hybrid = machine_is_hybrid(machine);
    g_autofree char *title = g_strconcat(event->name, is_hybrid ? " on " : NULL, core->pmu, NULL),
                    *flags = g_strconcat("--strict -h ", event->name, NULL),
                    *loop = counting_loop(machine, "varied", event, index);
    const cpu_set_t *cpus = machine_cpus_of(machine, index);
    if (!may_run_on(cpus) || (is_hybrid && !opens(machine, event, core->type))) {
        checker_say("lacks", title, "those cores do not have it, or are closed to us");
        return;
    }
    g_autoptr(json_t) result =
        checker_run(checker, (struct run_request){title, flags, loop, .cpus = cpus});
    if (result)
        judge_total(checker, title, result, event->name, TOLERANCE);
}

/* An event that the kernel will not open is one that the machine lacks. One that it opens and that
 * does not work is a fault. Returns whether it works. */
static bool check_event(struct checker *checker, const struct portable_event *event,
                        GString *absent)
{
    const struct machine *machine = checker->machine;
    g_autofree char *obstacle = plan_obstacle(machine, event->name);
    if (obstacle && opens(machine, event, 0))
        checker_judge(checker, false, event->name, "%s", obstacle);
    else if (obstacle)
        g_string_append_printf(absent, " %s", event->name);
    for (uint32_t i = 0; !obstacle && i < MAX(machine->core_type_count, 1); i++)
        check_on_core(checker, event, i);
    return !obstacle;
}

static void check_together(struct checker *checker, const char *events)
{
    const char *title = "together, moving between cores";
    g_autofree char *flags = g_strconcat("--strict -h ", events, NULL),
                    *loop = counting_loop(checker->machine, "moving",
                                          portable_event_named("cycles"), EVERY_CORE);
    g_autoptr(json_t) result =
        checker_run(checker, (struct run_request){title, flags, .loop = loop});
    if (!result)
        return;
    judge_total(checker, title, result, "cycles", TOLERANCE);
    g_autoptr(GString) costs = g_string_new(NULL);
    g_auto(GStrv) names = g_strsplit(events, ",", -1);
    for (char **name = names; *name; name++)
        g_string_append_printf(costs, "%s%.0f %s", costs->len ? ", " : "",
                               function_amount(result, "<Profiler-overhead>", "exclusive", *name) /
                                   MAX(number_at(result, "overview samples"), 1),
                               *name);
    checker_say("note", "  our own events in a sample", "%s", costs->str);
}

static void check_threads(struct checker *checker)
{
    const char *title = "200 brief threads, 1024 files";
    g_autofree char *loop =
        counting_loop(checker->machine, "threads", portable_event_named("cycles"), EVERY_CORE);
    g_autoptr(json_t) result = checker_run(
        checker, (struct run_request){title, "--strict -h cycles", loop, .has_few_files = true});
    if (result)
        judge_total(checker, title, result, "cycles", BRIEF_TOLERANCE);
}

static void check_sleeps(struct checker *checker)
{
    const char *title = "sleeps and polls";
    g_autoptr(json_t) result = checker_run(
        checker, (struct run_request){title, "--strict -h cycles,200003", .loop = "sleeps"});
    if (result)
        checker_judge(
            checker,
            number_at(result, "known cut_short") + number_at(result, "known raw_cut_short") == 0,
            title, "%.0f of %d cut short; of as many that go around libc, %.0f",
            number_at(result, "known cut_short"), SLEEPS, number_at(result, "known raw_cut_short"));
}

bool check_totals(struct checker *checker)
{
    static const char *const usual[] = {"cycles", "instructions", "cache-misses", NULL};
    g_autoptr(GString) absent = g_string_new(NULL), together = g_string_new(NULL);
    for (const struct portable_event *event = portable_events;
         event < portable_events + portable_event_count; event++)
        if (event->type != PERF_TYPE_SOFTWARE && check_event(checker, event, absent) &&
            g_strv_contains(usual, event->name))
            g_string_append_printf(together, "%s%s", together->len ? "," : "", event->name);
    const bool has_cycles = g_str_has_prefix(together->str, "cycles");
    g_autofree char *obstacle = has_cycles ? NULL : plan_obstacle(checker->machine, "cycles");
    if (g_str_has_prefix(absent->str, " cycles"))
        checker_say("lacks", "hardware counters", "%s", obstacle ? obstacle : "they come and go");
    else if (absent->len)
        checker_say("lacks", "some events", "%s", absent->str + 1);
    if (!has_cycles)
        return false;
    check_split(checker, "cycles, 3:1", "--strict -h cycles", "cycles");
    check_split(checker, "cycles from outside, 3:1", "--outside --strict -h cycles", "cycles");
    check_together(checker, together->str);
    check_threads(checker);
    check_sleeps(checker);
    return true;
}
