#include "collector/runtime/own_signal.h"

#include "collector/runtime/next.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/thread.h"

/* Whether the debt falls to this signal of ours. The program's own settles it too. */
static bool claim(struct own_signal *own, bool is_ours)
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

bool own_signal_is_due(siginfo_t *info, bool is_ours)
{
    struct thread *thread = current_thread;
    if (!thread || info->si_signo != SAMPLE_SIGNAL || !(is_ours || info->si_code == SI_TKILL) ||
        !claim(&thread->own_signal, is_ours))
        return !is_ours;
    *info = (siginfo_t){.si_signo = SAMPLE_SIGNAL,
                        .si_code = SI_TKILL,
                        .si_pid = (pid_t)runtime.pid,
                        .si_uid = (uid_t)SYS(SYS_getuid)};
    return true;
}

static int send_to(pthread_t handle, int number, __typeof__(pthread_kill) *send)
{
    struct thread *thread =
        number == SAMPLE_SIGNAL && runtime_owns_process() ? threads_find(handle) : NULL;
    if (!thread || !thread->is_sampling)
        return send(handle, number);
    const uint64_t mask = signals_block_all();
    thread->own_signal.senders++;
    thread->own_signal.is_owed = true;
    const int error = send(handle, number);
    thread->own_signal.senders--;
    signals_restore(mask);
    return error;
}

static int wrap_pthread_kill(pthread_t handle, int number)
{
    return send_to(handle, number, NEXT(pthread_kill));
}
EXPORT_AS(pthread_kill, wrap_pthread_kill, present, "@@GLIBC_2.34");

/* It gives ESRCH for a thread that has ended, which programs wait for. */
static int first_pthread_kill(pthread_t handle, int number)
{
    return send_to(handle, number, NEXT_FIRST_VERSION(pthread_kill));
}
EXPORT_AS(pthread_kill, first_pthread_kill, first, "@" FIRST_GLIBC);

static int send_to_self(pthread_t self, int number)
{
    (void)self;
    return NEXT(raise)(number);
}

EXPORTED int raise(int number)
{
    return send_to(pthread_self(), number, send_to_self);
}
