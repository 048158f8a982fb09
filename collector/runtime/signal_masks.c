#include "collector/runtime/signal_masks.h"

#include "collector/runtime/next.h"
#include "collector/runtime/thread.h"

#include <errno.h>

#define SAMPLE_BIT signal_bit(SAMPLE_SIGNAL)

static THREAD_LOCAL struct {
    bool is_managed;
    bool blocks;
    /* The real mask when `blocks` was set. siglongjmp and a handler's return restore a mask unseen;
     * if any of these has been unblocked since, so has the sampling signal. */
    uint64_t blocked_with;
    bool is_held;   /* really blocked, with a signal of the program's pending */
    long unmanaged; /* a vfork child that has set a mask of its own, which the kernel now has */
} view;

static uint64_t real_mask(void)
{
    uint64_t mask = 0;
    SYS(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    return mask;
}

static bool blocks_under(uint64_t real)
{
    return view.blocks && (real & view.blocked_with) == view.blocked_with &&
           (!view.unmanaged || view.unmanaged != runtime_getpid());
}

bool signal_mask_program_blocks(void)
{
    return view.blocks && blocks_under(real_mask());
}

static uint64_t only_blockable(uint64_t mask)
{
    /* Also glibc's own two, which it never lets a program block. */
    return mask & ~(SAMPLE_BIT | signal_bit(SIGKILL) | signal_bit(SIGSTOP) | signal_bit(32) |
                    signal_bit(33));
}

static void unblock_sample_signal(void)
{
    const uint64_t bit = SAMPLE_BIT;
    SYS(SYS_rt_sigprocmask, SIG_UNBLOCK, &bit, NULL, sizeof bit);
}

void signal_mask_take_over(bool is_blocked)
{
    const uint64_t real = real_mask();
    view.is_managed = true;
    view.blocks = is_blocked || real & SAMPLE_BIT;
    view.blocked_with = only_blockable(real);
    if (real & SAMPLE_BIT)
        unblock_sample_signal();
}

/* Ends a hold, once the program's signal has been taken. */
static void try_resuming(void)
{
    uint64_t pending = 0;
    if (!view.is_held || SYS(SYS_rt_sigpending, &pending, sizeof pending) || pending & SAMPLE_BIT ||
        runtime_getpid() != runtime.pid)
        return;
    view.is_held = false;
    unblock_sample_signal();
    thread_resume(current_thread);
}

/* Before glibc 2.32, a program without threads has no pthread_sigmask. */
static int change_real_mask(int how, const sigset_t *set, sigset_t *old)
{
    static atomic_bool is_missing;
    if (!is_missing && NEXT(pthread_sigmask))
        return NEXT(pthread_sigmask)(how, set, old);
    is_missing = true;
    return NEXT(sigprocmask)(how, set, old) ? errno : 0;
}

static uint64_t apply(int how, uint64_t mask, uint64_t set)
{
    return how == SIG_BLOCK ? mask | set : how == SIG_UNBLOCK ? mask & ~set : set;
}

int signal_mask_change(int how, const sigset_t *set, sigset_t *old)
{
    const bool is_valid = how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
    const uint64_t asked = set ? mask_of(set) : 0;
    if (!view.is_managed || (!view.blocks && !view.is_held && !(asked & SAMPLE_BIT)) ||
        (set && !is_valid))
        return change_real_mask(how, set, old);

    const uint64_t real = real_mask();
    const uint64_t before = real | (blocks_under(real) ? SAMPLE_BIT : 0);
    const uint64_t after = set ? apply(how, before, asked) : before;
    const long pid = runtime_getpid();
    sigset_t wanted = {0};
    *mask_word(&wanted) = after;
    if (pid != runtime.pid) {
        view.unmanaged = pid;
    } else if (!(real & SAMPLE_BIT) || view.is_held || !(after & SAMPLE_BIT)) {
        /* Otherwise the kernel blocked it for a handler, and will unblock it on return. */
        view.blocks = after & SAMPLE_BIT;
        view.blocked_with = only_blockable(after);
        if (!view.is_held)
            *mask_word(&wanted) &= ~SAMPLE_BIT;
    }
    const int error = change_real_mask(SIG_SETMASK, &wanted, NULL);
    if (old)
        *mask_word(old) = before;
    try_resuming();
    return error;
}

bool signal_mask_hold(siginfo_t *info, ucontext_t *context)
{
    unsigned long *resumed_mask = mask_word(&context->uc_sigmask);
    /* If it is really blocked there, only a wait with a mask of its own can have let it in. */
    if (*resumed_mask & SAMPLE_BIT || !blocks_under(*resumed_mask))
        return false;
    const long pid = runtime_getpid(), tid = SYS(SYS_gettid);
    if (pid == runtime.pid) {
        view.is_held = true;
        thread_suspend(current_thread);
        runtime_note(NOTE_SIGNAL_HELD, 0);
        /* One of ours may have come meanwhile, and would take the place of the program's. */
        const uint64_t bit = SAMPLE_BIT;
        while (SYS(SYS_rt_sigtimedwait, &bit, NULL, &(struct timespec){0}, sizeof bit) > 0)
            continue;
    }
    *resumed_mask |= SAMPLE_BIT;
    if (info->si_code == SI_TKILL)
        SYS(SYS_rt_tgsigqueueinfo, pid, tid, SAMPLE_SIGNAL, info);
    else /* goes to the whole process; only by its own ID may a thread keep the sender's details */
        SYS(SYS_rt_sigqueueinfo, tid, SAMPLE_SIGNAL, info);
    return true;
}

uint64_t signal_mask_reveal(void)
{
    const uint64_t real = real_mask();
    if (blocks_under(real))
        signals_restore(real | SAMPLE_BIT);
    return real;
}

static int with_errno(int error)
{
    if (error)
        errno = error;
    return error ? -1 : 0;
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return signal_mask_change(how, set, old);
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return with_errno(signal_mask_change(how, set, old));
}

static int change_first_word(int how, uint64_t mask)
{
    sigset_t set = {0}, old = {0};
    *mask_word(&set) = mask;
    signal_mask_change(how, &set, &old);
    return (int)mask_of(&old);
}

EXPORTED int sigblock(int mask)
{
    return change_first_word(SIG_BLOCK, (unsigned)mask);
}

EXPORTED int sigsetmask(int mask)
{
    return change_first_word(SIG_SETMASK, (unsigned)mask);
}

static int change_one(int how, int number)
{
    if (number < 1 || number > 64)
        return with_errno(EINVAL);
    change_first_word(how, signal_bit(number));
    return 0;
}

EXPORTED int sighold(int number)
{
    return change_one(SIG_BLOCK, number);
}

EXPORTED int sigrelse(int number)
{
    return change_one(SIG_UNBLOCK, number);
}

EXPORTED int sigsuspend(const sigset_t *set)
{
    const bool blocks = view.blocks;
    view.blocks = false; /* for the wait, the kernel has the program's whole mask */
    const int result = NEXT(sigsuspend)(set);
    view.blocks = blocks;
    try_resuming();
    return result;
}

EXPORTED int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    const int number = NEXT(sigtimedwait)(set, info, timeout);
    if (number == SAMPLE_SIGNAL && current_thread)
        current_thread->own_signal.is_owed = false;
    try_resuming();
    return number;
}

EXPORTED int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return sigtimedwait(set, info, NULL);
}

EXPORTED int sigwait(const sigset_t *set, int *number)
{
    const int saved = errno;
    int result;
    while ((result = sigtimedwait(set, NULL, NULL)) < 0 && errno == EINTR)
        continue;
    const int error = result < 0 ? errno : 0;
    errno = saved;
    if (!error)
        *number = result;
    return error;
}
