#include "collector/runtime/clones.h"

#include "collector/runtime/collect_link.h"
#include "collector/runtime/next.h"
#include "collector/runtime/signal_stacks.h"

#include <sched.h>
#include <stdarg.h>

enum { STACK_NEEDED = 32 * 1024 };

static atomic_bool has_shared_memory;

static void before_namespaces(uint64_t flags)
{
    if (flags & CLONE_NEWNET)
        collect_keep_link();
}

bool clones_prepare(uint64_t flags)
{
    if (!runtime.control || runtime.has_retired)
        return false;
    before_namespaces(flags);
    if (flags & CLONE_VM && !(flags & CLONE_VFORK))
        has_shared_memory = true;
    /* We could not close the parent's descriptors in such a child, or find our own state. */
    const bool can_follow = !(flags & (CLONE_VM | CLONE_FILES | CLONE_SETTLS));
    if (can_follow)
        thread_times_before_fork();
    else if (!(flags & CLONE_VFORK) && runtime.control->follows_children)
        runtime_note(NOTE_RAW_THREAD, 0);
    return can_follow;
}

static void begin_recording(void *unused)
{
    (void)unused;
    runtime_after_fork();
}

void clones_begin_child(void)
{
    signal_stack_lend(STACK_NEEDED, begin_recording, NULL);
}

bool clones_may_share_thread(void)
{
    return has_shared_memory && !runtime_owns_process();
}

struct start {
    int (*routine)(void *);
    void *argument;
};

/* The child has a copy of the parent's stack, where `state` is. */
static int run_child(void *state)
{
    const struct start *start = state;
    clones_begin_child();
    const int status = start->routine(start->argument);
    runtime_before_exit();
    return status;
}

EXPORTED int clone(int (*routine)(void *), void *stack, int flags, void *argument, ...)
{
    va_list rest;
    va_start(rest, argument);
    pid_t *parent_tid = va_arg(rest, pid_t *);
    void *storage = va_arg(rest, void *);
    pid_t *child_tid = va_arg(rest, pid_t *);
    va_end(rest);
    struct start start = {routine, argument};
    const bool is_followed = routine && clones_prepare((unsigned)flags);
    return NEXT(clone)(is_followed ? run_child : routine, stack, flags,
                       is_followed ? &start : argument, parent_tid, storage, child_tid);
}

EXPORTED int unshare(int flags)
{
    before_namespaces((unsigned)flags);
    return NEXT(unshare)(flags);
}

EXPORTED int setns(int fd, int kinds)
{
    before_namespaces(kinds ? (unsigned)kinds : CLONE_NEWNET);
    return NEXT(setns)(fd, kinds);
}
