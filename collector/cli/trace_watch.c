#include "collector/cli/trace_watch.h"

#include "collector/launch/sys.h"

#include <linux/futex.h>

struct trace_watch {
    struct control *control;
    const struct launch *launch;
    uint64_t limit;
    GThread *thread;
};

static void *watch_for_limit(void *state)
{
    const struct trace_watch *watch = state;
    while (!watch->control->trace_futex)
        SYS(SYS_futex, &watch->control->trace_futex, FUTEX_WAIT, 0);
    g_autofree char *size = g_format_size_full(watch->limit, G_FORMAT_SIZE_IEC_UNITS);
    if (watch->control->trace_bytes > watch->limit)
        launch_warn(watch->launch,
                    "the trace is full at %s; the program goes on, and is only counted", size);
    return NULL;
}

struct trace_watch *trace_watch_start(const struct run *watched, const struct launch *joined,
                                      uint64_t limit)
{
    struct trace_watch *watch = g_new(struct trace_watch, 1);
    *watch = (struct trace_watch){watched->control, joined, limit, NULL};
    watch->thread = g_thread_try_new("trace watch", watch_for_limit, watch, NULL);
    return watch;
}

void trace_watch_stop(struct trace_watch *watch)
{
    if (watch && watch->thread) {
        watch->control->trace_futex = 1;
        SYS(SYS_futex, &watch->control->trace_futex, FUTEX_WAKE, 1);
        g_thread_join(watch->thread);
    }
    g_free(watch);
}
