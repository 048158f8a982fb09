#include "collector/runtime/passing_thread.h"

#include "collector/runtime/thread.h"

#include <sched.h>

enum { NUMBER_OF_CLOSE_RANGE = 436, CLOSE_AFTER_UNSHARING = 2 }; /* older headers lack both */

static THREAD_LOCAL long own_sleeps;
static THREAD_LOCAL uint64_t used_time;

/* As with vfork, the thread borrows our stack while we sleep, so it must not return from here. It
 * gets an empty table at no cost by sharing ours first, which takes Linux 5.9. */
static __attribute__((noinline, flatten)) void pass(bool starts_empty, void (*function)(void *),
                                                    void *argument, volatile bool *has_run)
{
    if (SYS(SYS_clone, CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK |
                           (starts_empty ? CLONE_FILES : 0)) != 0)
        return;
    if (!starts_empty)
        sys_close(0);
    if (!starts_empty || SYS(NUMBER_OF_CLOSE_RANGE, 0, ~0U, CLOSE_AFTER_UNSHARING) == 0) {
        function(argument);
        *has_run = true;
    }
    used_time += sys_clock(CLOCK_THREAD_CPUTIME_ID);
    SYS(SYS_exit, 0);
    __builtin_unreachable();
}

static bool run(bool starts_empty, void (*function)(void *), void *argument)
{
    volatile bool has_run = false;
    const long sleeps = usage_without_passing_threads().ru_nvcsw;
    pass(starts_empty, function, argument, &has_run);
    own_sleeps += usage_without_passing_threads().ru_nvcsw - sleeps;
    return has_run;
}

bool with_spare_descriptor(void (*function)(void *), void *argument)
{
    return run(false, function, argument);
}

void with_unseen_descriptors(void (*function)(void *), void *argument)
{
    static atomic_bool must_copy;
    bool has_run = false;
    if (threads_are_several()) {
        const uint64_t mask = signals_block_all();
        has_run = !must_copy && run(true, function, argument);
        if (!has_run && (has_run = run(false, function, argument)))
            must_copy = true;
        signals_restore(mask);
    }
    if (!has_run)
        function(argument);
}

struct rusage usage_without_passing_threads(void)
{
    struct rusage usage = {0};
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    usage.ru_nvcsw -= own_sleeps;
    return usage;
}

uint64_t passing_threads_take_time(void)
{
    const uint64_t time = used_time;
    used_time = 0;
    return time;
}

void passing_threads_after_fork(void)
{
    own_sleeps = 0;
    used_time = 0;
}
