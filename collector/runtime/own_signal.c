#include "collector/runtime/own_signal.h"

#include "collector/runtime/next.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/thread.h"

bool own_signal_claim(struct own_signal *own, bool is_ours)
{
    if (!own->is_owed || !runtime_owns_process())
        return false;
    while (own->senders)
        SYS(SYS_sched_yield);
    uint64_t pending = 0;
    if (is_ours)
        SYS(SYS_rt_sigpending, &pending, sizeof pending);
    /* If one is pending, it may be the program's, and the next call settles the matter. */
    return !(pending & signal_bit(SAMPLE_SIGNAL)) && atomic_exchange(&own->is_owed, false) &&
           is_ours;
}

/* Programs linked before glibc 2.34 expect ESRCH for a thread that has ended, and newer ones expect
 * 0; both are valid, and the default version gives the latter. */
EXPORTED int pthread_kill(pthread_t handle, int number)
{
    struct thread *thread =
        number == SAMPLE_SIGNAL && runtime_owns_process() ? threads_find(handle) : NULL;
    if (!thread || !thread->is_sampling)
        return NEXT(pthread_kill)(handle, number);
    const uint64_t mask = signals_block_all();
    thread->own_signal.senders++;
    thread->own_signal.is_owed = true;
    const int error = NEXT(pthread_kill)(handle, number);
    thread->own_signal.senders--;
    signals_restore(mask);
    return error;
}

EXPORTED int raise(int number)
{
    return number == SAMPLE_SIGNAL && runtime_owns_process() ? pthread_kill(pthread_self(), number)
                                                             : NEXT(raise)(number);
}
