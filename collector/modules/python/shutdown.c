#include "collector/modules/python/shutdown.h"

#include "collector/runtime/memory.h"
#include "collector/runtime/runtime.h"

enum { LONGEST_WAIT = NS_PER_SECOND }; /* the walking thread may have been stopped */

static atomic_uint walks, era;

static uint64_t state_shutting_down(const struct interpreter *python)
{
    const uint64_t address = python->runtime + python->layout.runtime.finalizing;
    uint64_t state = 0;
    if (!python->can_vanish)
        return __atomic_load_n((const uint64_t *)address, __ATOMIC_SEQ_CST);
    return memory_read(address, &state, sizeof state) ? state : 0;
}

struct shutdown shutdown_begin_walk(const struct interpreter *python)
{
    walks++;
    return (struct shutdown){state_shutting_down(python), era};
}

void shutdown_end_walk(void)
{
    walks--;
}

/* Python may be started again afterwards, and then no longer says that it has shut down. */
void shutdown_before_munmap(const struct interpreter *python)
{
    if (!state_shutting_down(python))
        return;
    era++;
    for (const uint64_t start = runtime_now(); walks && runtime_now() - start < LONGEST_WAIT;)
        SYS(SYS_sched_yield);
}

void shutdown_after_fork(void)
{
    walks = 0;
}
