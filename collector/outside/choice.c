#include "collector/outside/choice.h"

#include "collector/outside/probes.h"

static int clock_error(const struct machine *machine)
{
    const struct perf_event_attr clock = machine_clock_event(INTERVAL_ON);
    return machine_try(machine, &clock);
}

bool outside_is_allowed(void)
{
    return probes_may_open(machine_clock_event(INTERVAL_ON));
}

const char *outside_reason(const struct machine *machine, struct program_facts facts)
{
    /* Without perf events, the runtime's timer still finds a dynamic Go program's hot functions. */
    if (!facts.obstacle && (facts.is_go || facts.is_not_run) && clock_error(machine))
        return NULL;
    return facts.is_not_run ? "the loader would list our runtime among its libraries"
           : facts.is_go    ? "it is a Go program"
           : facts.obstacle == OBSTACLE_STATIC     ? "it is statically linked"
           : facts.obstacle == OBSTACLE_OTHER_LIBC ? "it does not use glibc's loader"
                                                   : NULL;
}

static const char *option_needing_runtime(const struct options *asked)
{
    for (guint i = 0; i < asked->events->len; i++)
        if (g_ascii_strncasecmp(g_array_index(asked->events, struct event_request, i).name,
                                WATCH_PREFIX, strlen(WATCH_PREFIX)) == 0)
            return "-h " WATCH_PREFIX "SYMBOL";
    return asked->has_lock_waits  ? "-s"
           : asked->has_io_waits  ? "-i"
           : asked->heap_interval ? "-H"
                                  : NULL;
}

bool outside_plan(const struct options *asked, const struct machine *machine, struct plan *made,
                  GError **error)
{
    const char *name = asked->command[0], *option = option_needing_runtime(asked);
    if (option)
        return fail(error, FAILURE_USAGE,
                    "%s needs code of ours inside the program, and %s is sampled from outside, as "
                    "%s; leave that option out",
                    option, name, asked->outside);
    const int denial = clock_error(machine);
    if (denial) {
        g_autofree char *reason = machine_explain(machine, PERF_TYPE_SOFTWARE, denial);
        return fail(error, FAILURE_INPUT,
                    "%s is to be sampled from outside, as %s. That takes perf events, but %s", name,
                    asked->outside, reason);
    }
    struct machine without_timers = *machine;
    without_timers.has_safe_timer = true; /* none is used, so none can do harm */
    if (!plan_make(asked, &without_timers, NULL, made, error))
        return false;
    if (made->clock_period && !probes_may_enter_kernel())
        g_ptr_array_add(made->warnings,
                        g_strdup("system time is in the total, but under <Unsampled>: sampling it "
                                 "from outside takes root or kernel.perf_event_paranoid=1"));
    return true;
}
