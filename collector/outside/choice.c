#include "collector/outside/choice.h"

#include "collector/outside/probes.h"
#include "common/host/text.h"

bool outside_is_allowed(void)
{
    return probes_may_open(machine_clock_event(INTERVAL_ON));
}

const char *outside_reason(struct program_facts facts)
{
    /* Without perf events, the runtime's timer still finds a dynamic Go program's hot functions. */
    if (!facts.obstacle && (facts.is_go || facts.is_not_run) && !outside_is_allowed())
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
    g_autofree char *denial = machine_obstacle(machine, machine_clock_event(INTERVAL_ON));
    if (denial)
        return fail(error, FAILURE_INPUT,
                    "%s is to be sampled from outside, as %s. That takes perf events, but %s", name,
                    asked->outside, denial);
    struct machine without_timers = *machine;
    without_timers.has_safe_timer = true; /* none is used, so none can do harm */
    if (!plan_make(asked, &without_timers, NULL, made, error))
        return false;
    if (made->clock_period && !probes_may_enter_kernel())
        texts_add(made->warnings, "system time is in the total, but under <Unsampled>: sampling it "
                                  "from outside takes root or kernel.perf_event_paranoid=1");
    return true;
}
