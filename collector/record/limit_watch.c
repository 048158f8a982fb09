#include "collector/record/limit_watch.h"

#include "common/base/sys.h"

#include <linux/futex.h>

#define SLOWED "each watched access traps, which slows this program more than threefold"

static void announce(const struct live_run *watched, unsigned limits)
{
    g_autofree char *size =
        g_format_size_full(watched->asked->trace_limit, G_FORMAT_SIZE_IEC_UNITS);
    if (limits & LIMIT_OF_TRACE)
        launch_warn(watched->launch,
                    "the trace is full at %s; the program goes on, and is only counted", size);
    if (limits & LIMIT_OF_WATCH)
        launch_warn(watched->launch, SLOWED "; watching in turns from now on");
    if (limits & LIMIT_OF_BRIEF_WATCH)
        launch_warn(watched->launch,
                    SLOWED ", and its threads are too brief to be watched in turns; "
                           "if that takes too long, give it less work");
}

static void *watch_for_limit(void *state)
{
    const struct live_run *watched = state;
    for (unsigned known = 0; !(known & LIMIT_OF_RUN);) {
        SYS(SYS_futex, &watched->control->limit_futex, FUTEX_WAIT, known);
        const unsigned reached = watched->control->limit_futex;
        announce(watched, reached & ~known);
        known = reached;
    }
    return NULL;
}

GThread *limit_watch_start(const struct live_run *watched)
{
    return watched->asked->trace || watched->control->trap_cost
               ? g_thread_try_new("limit watch", watch_for_limit, (void *)watched, NULL)
               : NULL;
}

void limit_watch_stop(const struct live_run *watched, GThread *watch)
{
    if (!watch)
        return;
    watched->control->limit_futex |= LIMIT_OF_RUN;
    SYS(SYS_futex, &watched->control->limit_futex, FUTEX_WAKE, 1);
    g_thread_join(watch);
}
