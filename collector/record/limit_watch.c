#include "collector/record/limit_watch.h"

#include "common/base/sys.h"

#include <linux/futex.h>

struct limit_watch {
    struct control *control;
    const struct launch *launch;
    uint64_t limit;
    GThread *thread;
};

#define SLOWED "each watched access traps, which slows this program more than threefold"

static void announce(const struct limit_watch *watch, unsigned limits)
{
    g_autofree char *size = g_format_size_full(watch->limit, G_FORMAT_SIZE_IEC_UNITS);
    if (limits & LIMIT_OF_TRACE)
        launch_warn(watch->launch,
                    "the trace is full at %s; the program goes on, and is only counted", size);
    if (limits & LIMIT_OF_WATCH)
        launch_warn(watch->launch, SLOWED "; watching in turns from now on");
    if (limits & LIMIT_OF_BRIEF_WATCH)
        launch_warn(watch->launch, SLOWED ", and its threads are too brief to be watched in turns; "
                                          "if that takes too long, give it less work");
}

static void *watch_for_limit(void *state)
{
    const struct limit_watch *watch = state;
    for (unsigned known = 0; !(known & LIMIT_OF_RUN);) {
        SYS(SYS_futex, &watch->control->limit_futex, FUTEX_WAIT, known);
        const unsigned reached = watch->control->limit_futex;
        announce(watch, reached & ~known);
        known = reached;
    }
    return NULL;
}

struct limit_watch *limit_watch_start(const struct live_run *watched, const struct launch *joined,
                                      uint64_t limit)
{
    struct limit_watch *watch = g_new(struct limit_watch, 1);
    *watch = (struct limit_watch){watched->control, joined, limit, NULL};
    watch->thread = g_thread_try_new("limit watch", watch_for_limit, watch, NULL);
    return watch;
}

void limit_watch_stop(struct limit_watch *watch)
{
    if (watch && watch->thread) {
        watch->control->limit_futex |= LIMIT_OF_RUN;
        SYS(SYS_futex, &watch->control->limit_futex, FUTEX_WAKE, 1);
        g_thread_join(watch->thread);
    }
    g_free(watch);
}
