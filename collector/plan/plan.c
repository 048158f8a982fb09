#include "collector/plan/plan.h"

#include "collector/plan/branch_plan.h"
#include "collector/plan/fitting.h"
#include "collector/plan/hardware_plan.h"
#include "collector/plan/variable.h"
#include "collector/plan/wrappers.h"
#include "common/format/wall_format.h"
#include "common/host/text.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

enum {
    WIDEST_WATCHPOINT = 8,
    LONGEST_WATCH_PERIOD = 10000, /* only a sample shows what the traps are costing */
};

static const struct period_range software = {1, 101};

struct planner {
    const struct options *asked;
    const struct machine *machine;
    const char *program;
    struct plan *plan;
    uint32_t watchpoints_used;
};

void plan_clear(struct plan *made)
{
    for (uint32_t i = 0; i < made->metric_count; i++)
        g_free(made->metrics[i].name);
    made->metric_count = 0;
    g_clear_pointer(&made->warnings, g_ptr_array_unref);
}

static bool is_event(const struct perf_event_attr *attr, uint32_t type, uint64_t config)
{
    return attr->type == type && attr->config == config;
}

static bool is_clock(const struct perf_event_attr *attr)
{
    return is_event(attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
           is_event(attr, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
}

static bool occurs_only_in_kernel(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_TRACEPOINT ||
           (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                                 attr->config > PERF_COUNT_SW_EMULATION_FAULTS));
}

static char *draft_software(const struct machine *machine, const struct event_encoding *counted,
                            const struct event_request *request, struct draft *draft)
{
    struct source_settings source = counter_source(counted->attr, request, software);
    source.attr.sample_type |= PERF_SAMPLE_ADDR;
    /* The kernel's own sum also counts a fault that it gives up for a pending signal, such as the
     * one which that very count raises. These two count only a fault that is complete. */
    if (source.attr.config == PERF_COUNT_SW_PAGE_FAULTS) {
        source.attr.config = PERF_COUNT_SW_PAGE_FAULTS_MIN;
        draft->sources[draft->count++] = source;
        source.attr.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ;
    }
    draft->sources[draft->count++] = source;
    draft->cause = counted->cause;
    draft->precision = PRECISION_EXACT;
    return machine_obstacle(machine, source.attr);
}

/* As hardware_draft. */
static char *draft_event(const struct machine *machine, const struct event_encoding *counted,
                         const struct event_request *request, struct draft *draft,
                         GPtrArray *shortfalls)
{
    if (occurs_only_in_kernel(&counted->attr))
        return g_strdup("it occurs only in the kernel, where a sample would cut the program's "
                        "system calls short");
    if (counted->attr.type != PERF_TYPE_SOFTWARE)
        return hardware_draft(machine, counted, request, draft, shortfalls);
    return draft_software(machine, counted, request, draft);
}

char *plan_obstacle(const struct machine *machine, const char *event_name)
{
    g_auto(event) counted = {0};
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) shortfalls = g_ptr_array_new_with_free_func(g_free);
    if (!event_encode(machine, event_name, &counted, &error))
        return g_strdup(error->message);
    return is_clock(&counted.attr)
               ? NULL
               : draft_event(machine, &counted, &(struct event_request){.interval = INTERVAL_ON},
                             &(struct draft){0}, shortfalls);
}

static bool add_metric(struct plan *made, const char *name, uint64_t period,
                       const struct draft *draft, GError **error)
{
    for (uint32_t i = 0; i < made->metric_count; i++)
        if (strcmp(made->metrics[i].name, name) == 0)
            return fail(error, FAILURE_USAGE, "%s is given twice; give each event once", name);
    /* The clock is added last, and must find room. */
    if (made->metric_count + 2 >= MAX_METRICS || made->source_count + draft->count >= MAX_SOURCES)
        return fail(error, FAILURE_USAGE, "too many events at %s; record the rest in another run",
                    name);
    for (uint32_t i = 0; i < draft->count; i++) {
        made->sources[made->source_count] = draft->sources[i];
        made->sources[made->source_count++].metric = made->metric_count;
    }
    made->metrics[made->metric_count++] = (struct recorded_metric){
        g_strdup(name),   false,  draft->cause,
        draft->precision, period, is_hardware_event(&draft->sources[0].attr)};
    return true;
}

static struct source_settings watch_source(uint64_t address, uint64_t size, bool counts_reads,
                                           uint64_t period)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
                                         .bp_type =
                                             counts_reads ? HW_BREAKPOINT_RW : HW_BREAKPOINT_W,
                                         .bp_addr = address,
                                         .bp_len = size};
    struct source_settings source =
        counter_source(attr, &(struct event_request){.period = period}, software);
    source.attr.sample_type |= PERF_SAMPLE_ADDR;
    return source;
}

char *plan_watch_obstacle(const struct machine *machine)
{
    static uint64_t any_variable;
    if (!machine->traps_after_data)
        return g_strdup("on aarch64 a watchpoint traps before the access, so a sampled program "
                        "would repeat it for ever");
    const struct source_settings source =
        watch_source((uintptr_t)&any_variable, sizeof any_variable, false, 1);
    return machine_obstacle(machine, source.attr);
}

static bool add_watch(struct planner *planner, const struct event_request *request, GError **error)
{
    g_autofree char *symbol = g_strdup(request->name + strlen(WATCH_PREFIX));
    char *mode = strrchr(symbol, ':');
    const bool has_mode = mode && mode > symbol && mode[-1] != ':';
    const bool counts_reads = has_mode && g_ascii_strcasecmp(mode, ":rw") == 0;
    if (!*symbol || (has_mode && !counts_reads && g_ascii_strcasecmp(mode, ":w") != 0))
        return fail(
            error, FAILURE_USAGE,
            "bad event '%s': give watch:SYMBOL for writes, or watch:SYMBOL:rw for reads too",
            request->name);
    if (has_mode)
        *mode = '\0';
    g_autofree char *name = g_strconcat(WATCH_PREFIX, symbol, counts_reads ? ":rw" : "", NULL);
    g_autofree char *obstacle = plan_watch_obstacle(planner->machine);
    if (obstacle)
        return fail(error, FAILURE_INPUT, "cannot sample %s: %s", name, obstacle);
    if (planner->watchpoints_used == WATCHPOINTS)
        return fail(error, FAILURE_USAGE,
                    "cannot sample %s: the CPU's four watchpoints, of up to 8 bytes each, are "
                    "taken; watch it in another run",
                    name);
    struct variable watched;
    if (!variable_find(planner->program, symbol, &watched, error))
        return false;

    struct draft draft = {.cause = counts_reads ? CAUSE_MEMORY : CAUSE_STORE,
                          .precision = PRECISION_NEXT};
    const uint64_t period = CLAMP(request->period, 1, LONGEST_WATCH_PERIOD);
    uint64_t covered = 0;
    for (; covered < watched.size && planner->watchpoints_used < WATCHPOINTS;
         planner->watchpoints_used++) {
        uint64_t size = WIDEST_WATCHPOINT;
        while ((watched.address + covered) % size || size > watched.size - covered)
            size /= 2;
        struct source_settings *source = &draft.sources[draft.count++];
        *source = watch_source(watched.address + covered, size, counts_reads, period);
        source->watched_device = watched.device;
        source->watched_inode = watched.inode;
        covered += size;
    }
    if (covered < watched.size)
        texts_add(planner->plan->warnings,
                  "%s covers only the first %" PRIu64 " of the variable's %" PRIu64
                  " bytes: the CPU has four watchpoints of up to 8 bytes",
                  name, covered, watched.size);
    return add_metric(planner->plan, name, period, &draft, error);
}

static bool add_event(struct planner *planner, const struct event_request *request, GError **error)
{
    struct plan *made = planner->plan;
    g_auto(event) counted = {0};
    if (g_ascii_strncasecmp(request->name, WATCH_PREFIX, strlen(WATCH_PREFIX)) == 0)
        return add_watch(planner, request, error);
    if (!event_encode(planner->machine, request->name, &counted, error))
        return false;
    if (is_clock(&counted.attr)) {
        made->clock_period = request->period + request->interval;
        return made->clock_period >= SHORTEST_INTERVAL ||
               fail(error, FAILURE_USAGE, "bad period for %s: give nanoseconds from %d up",
                    counted.name, SHORTEST_INTERVAL);
    }
    struct draft draft = {0};
    const guint earlier = made->warnings->len;
    g_autofree char *obstacle =
        draft_event(planner->machine, &counted, request, &draft, made->warnings);
    if (!obstacle && counted.precision > 0 && planner->asked->is_strict &&
        made->warnings->len > earlier)
        return fail(error, FAILURE_INPUT, "%s; leave out either the modifier or --strict",
                    (const char *)made->warnings->pdata[made->warnings->len - 1]);
    if (!obstacle)
        return add_metric(made, counted.name, request->period, &draft, error);
    if (planner->asked->is_strict ||
        !is_event(&counted.attr, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES))
        return fail(error, FAILURE_INPUT,
                    "cannot sample %s: %s ('collect -h' lists what works here)", counted.name,
                    obstacle);
    if (!made->clock_period)
        made->clock_period = request->interval ? request->interval : INTERVAL_ON;
    texts_add(made->warnings,
              "cycles cannot be counted, so CPU time is sampled instead, as the metric cpu: %s",
              obstacle);
    return true;
}

/* The runtime expects the clock's two metrics first. */
static void add_clock(const struct machine *machine, struct plan *made)
{
    memmove(made->metrics + 2, made->metrics, made->metric_count * sizeof *made->metrics);
    made->metric_count += 2;
    for (uint32_t i = 0; i < made->source_count; i++)
        made->sources[i].metric += 2;
    made->metrics[METRIC_USER] = (struct recorded_metric){
        g_strdup("user"), true, CAUSE_TIME, PRECISION_SKID, made->clock_period, false};
    made->metrics[METRIC_SYSTEM] = (struct recorded_metric){
        g_strdup("system"), true, CAUSE_TIME, PRECISION_SKID, made->clock_period, false};
    made->has_timer = machine->has_safe_timer;

    const struct perf_event_attr attr = machine_clock_event(made->clock_period);
    g_autofree char *obstacle = machine_obstacle(machine, attr);
    if (obstacle) {
        texts_add(made->warnings,
                  "CPU time is sampled by a timer, at most once a kernel tick (1 to 10 ms). "
                  "Finer samples and counters need perf events, but %s",
                  obstacle);
    } else {
        made->sources[made->source_count++] =
            (struct source_settings){.attr = attr, .metric = METRIC_USER, .is_clock = true};
    }
    if (!made->has_timer)
        texts_add(made->warnings,
                  "%s, since this kernel's CPU timers can interrupt system calls; Linux "
                  "5.10 (5.16 on aarch64) mends that",
                  obstacle ? "the program may see short reads"
                           : "system time is not sampled and appears under <Unsampled>");
}

/* It is on by default, so no run is refused for its sake. */
static void add_wall(const struct options *asked, struct plan *made)
{
    if (!asked->wall_interval || made->metric_count == MAX_METRICS)
        return;
    made->wall_interval = asked->wall_interval;
    made->wall_metric = made->metric_count;
    made->metrics[made->metric_count++] = (struct recorded_metric){
        g_strdup(WALL_NAME), true, CAUSE_OTHER, PRECISION_EXACT, asked->wall_interval, false};
}

static bool settle_hardware(const struct machine *machine, struct plan *made, GError **error)
{
    made->is_multiplexed = !fit_counters(machine, made->sources, made->source_count);
    for (uint32_t i = 0; i < made->source_count && made->is_multiplexed; i++)
        if (made->sources[i].misses_cores)
            return fail(
                error, FAILURE_USAGE,
                "these events do not fit on the counters together, and %s cannot be scaled, "
                "as it counts on only some core types; count fewer at once, or keep the "
                "program on one type with taskset",
                made->metrics[made->sources[i].metric].name);
    if (made->is_multiplexed)
        texts_add(made->warnings, "these events do not fit on the CPU's counters together, so they "
                                  "take turns and their counts are estimates; count fewer at once");
    for (uint32_t i = 0; i < made->metric_count; i++)
        if (made->metrics[i].is_hardware)
            made->metrics[i].precision = precision_of_metric(made->sources, made->source_count, i);
    return true;
}

bool plan_has_hardware(const struct plan *made)
{
    bool has_any = false;
    for (uint32_t i = 0; i < made->metric_count; i++)
        has_any |= made->metrics[i].is_hardware;
    return has_any;
}

bool plan_make(const struct options *asked, const struct machine *machine, const char *program,
               struct plan *made, GError **error)
{
    *made = (struct plan){.clock_period = asked->clock_period,
                          .warnings = g_ptr_array_new_with_free_func(g_free)};
    struct planner planner = {asked, machine, program, made, 0};
    for (guint i = 0; i < asked->events->len; i++)
        if (!add_event(&planner, &g_array_index(asked->events, struct event_request, i), error))
            return false;
    if (asked->has_branches && !plan_branch_stacks(machine, asked->is_strict, made, error))
        return false;
    if (!settle_hardware(machine, made, error))
        return false;
    if (made->clock_period)
        add_clock(machine, made);
    if (!wrappers_plan(asked, made, error))
        return false;
    add_wall(asked, made);
    return true;
}
