#include "collector/runtime/signal_masks.h"

#include "collector/runtime/next.h"
#include "collector/runtime/sampler.h"
#include "collector/runtime/signal_actions.h"

#include <errno.h>
#include <sys/signalfd.h>

#define SAMPLE_BIT signal_bit(SAMPLE_SIGNAL)
#define SPARE_BIT signal_bit(SPARE_SIGNAL)

static atomic_bool process_has_yielded;

static THREAD_LOCAL struct {
    bool is_managed, has_yielded;
    uint64_t blocks; /* of our two signals */
    /* The real mask when `blocks` was set. siglongjmp and a handler's return restore a mask unseen;
     * if any of these has been unblocked since, so have ours. */
    uint64_t blocked_with;
    bool is_held;   /* SPARE_SIGNAL is really blocked, with one of the program's pending */
    long unmanaged; /* a vfork child that has set a mask of its own, which the kernel now has */
} view;

static uint64_t real_mask(void)
{
    uint64_t mask = 0;
    SYS(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
    return mask;
}

static uint64_t hidden_under(uint64_t real)
{
    return view.blocks && (real & view.blocked_with) == view.blocked_with &&
                   (!view.unmanaged || view.unmanaged != runtime_getpid())
               ? view.blocks
               : 0;
}

uint64_t signal_mask_hidden(void)
{
    return view.blocks ? hidden_under(real_mask()) : 0;
}

int signal_mask_sampling_signal(void)
{
    return view.has_yielded ? SPARE_SIGNAL : SAMPLE_SIGNAL;
}

static uint64_t kept_open(void)
{
    return (view.has_yielded ? 0 : SAMPLE_BIT) | (view.is_held ? 0 : SPARE_BIT);
}

static uint64_t only_blockable(uint64_t mask)
{
    /* Also glibc's own two, which it never lets a program block. */
    return mask & ~(OUR_SIGNAL_BITS | signal_bit(SIGKILL) | signal_bit(SIGSTOP) | signal_bit(32) |
                    signal_bit(33));
}

void signal_mask_take_over(uint64_t blocked)
{
    const uint64_t real = real_mask();
    view.is_managed = true;
    view.has_yielded = process_has_yielded;
    view.blocks = (blocked | real) & OUR_SIGNAL_BITS;
    view.blocked_with = only_blockable(real);
    const uint64_t wanted = (real | view.blocks) & ~kept_open();
    view.blocks &= kept_open();
    if (wanted != real)
        signals_restore(wanted);
}

static void put_back(const siginfo_t *info)
{
    const long tid = SYS(SYS_gettid);
    if (info->si_code == SI_TKILL)
        SYS(SYS_rt_tgsigqueueinfo, runtime_getpid(), tid, info->si_signo, info);
    else /* goes to the whole process; only by its own ID may a thread keep the sender's details */
        SYS(SYS_rt_sigqueueinfo, tid, info->si_signo, info);
}

/* One can be pending for the thread, and one for the process. Needs all signals blocked. */
static void discard_our_pending(int number)
{
    const uint64_t bit = signal_bit(number);
    siginfo_t taken[2] = {0};
    size_t count = 0;
    while (count < COUNT_OF(taken) &&
           SYS(SYS_rt_sigtimedwait, &bit, &taken[count], &(struct timespec){0}, sizeof bit) > 0)
        count++;
    for (size_t i = 0; i < count; i++)
        if (own_signal_is_due(&taken[i], sampler_sent(&taken[i])))
            put_back(&taken[i]);
}

/* `argument` is the mask that the thread will go on with. Needs all signals blocked. */
static void yield_in_thread(void *argument)
{
    unsigned long *resumed_mask = argument;
    struct thread *thread = current_thread;
    const bool was_sampling = thread && thread->is_sampling;
    thread_suspend(thread);
    discard_our_pending(SAMPLE_SIGNAL);
    view.has_yielded = true;
    *resumed_mask |= hidden_under(*resumed_mask) & SAMPLE_BIT;
    if (was_sampling)
        thread_resume(thread);
}

static void follow_yield(unsigned long *resumed_mask)
{
    if (!process_has_yielded || view.has_yielded || !runtime_owns_process())
        return;
    if (current_thread)
        sampler_run_on_own_stack(current_thread, yield_in_thread, resumed_mask);
    else
        yield_in_thread(resumed_mask);
}

void signal_mask_follow_yield(ucontext_t *context)
{
    follow_yield(mask_word(&context->uc_sigmask));
}

void signal_mask_yield(void)
{
    if (view.has_yielded || !runtime_owns_process())
        return;
    unsigned long mask = signals_block_all();
    if (!atomic_exchange(&process_has_yielded, true))
        signal_actions_after_yield();
    follow_yield(&mask);
    signals_restore(mask);
}

/* Ends a hold, once the program's signal has been taken. */
static void try_resuming(void)
{
    const uint64_t bit = SPARE_BIT;
    uint64_t pending = 0;
    if (!view.is_held || SYS(SYS_rt_sigpending, &pending, sizeof pending) || pending & bit ||
        runtime_getpid() != runtime.pid)
        return;
    view.is_held = false;
    SYS(SYS_rt_sigprocmask, SIG_UNBLOCK, &bit, NULL, sizeof bit);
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

/* Returns the mask for the kernel. */
static uint64_t note_mask(uint64_t real, uint64_t wanted)
{
    /* The kernel blocked these for a handler, and will unblock them on return. */
    const uint64_t for_handler = real & wanted & kept_open();
    const uint64_t hidden = kept_open() & ~for_handler;
    /* A yielded signal stays noted, as a mask that was saved before may yet be restored. */
    view.blocks = wanted & (view.blocks | hidden | (view.is_held ? SPARE_BIT : 0));
    if (!for_handler)
        view.blocked_with = only_blockable(wanted);
    return wanted & ~hidden;
}

int signal_mask_change(int how, const sigset_t *set, sigset_t *old)
{
    const bool is_valid = how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
    const uint64_t asked = set ? mask_of(set) & OUR_SIGNAL_BITS : 0;
    if (asked == SAMPLE_BIT && how != SIG_UNBLOCK) /* by its name, and not along with all others */
        signal_mask_yield();
    if (!view.is_managed || (!view.blocks && !view.is_held && !(asked & kept_open())) ||
        (set && !is_valid))
        return change_real_mask(how, set, old);

    const uint64_t real = real_mask();
    const uint64_t before = real | hidden_under(real);
    const uint64_t after = set ? apply(how, before, mask_of(set)) : before;
    const long pid = runtime_getpid();
    sigset_t wanted = {0};
    *mask_word(&wanted) = pid == runtime.pid ? note_mask(real, after) : after;
    if (pid != runtime.pid)
        view.unmanaged = pid;
    const int error = change_real_mask(SIG_SETMASK, &wanted, NULL);
    if (old)
        *mask_word(old) = before;
    try_resuming();
    return error;
}

bool signal_mask_hold(siginfo_t *info, ucontext_t *context)
{
    unsigned long *resumed_mask = mask_word(&context->uc_sigmask);
    const uint64_t bit = signal_bit(info->si_signo);
    /* If it is really blocked there, only a wait with a mask of its own can have let it in. */
    if (*resumed_mask & bit || !(hidden_under(*resumed_mask) & bit))
        return false;
    if (info->si_signo == SAMPLE_SIGNAL) {
        signal_mask_yield();
    } else if (runtime_getpid() == runtime.pid) {
        view.is_held = true;
        if (view.has_yielded) {
            thread_suspend(current_thread);
            runtime_note(NOTE_SIGNAL_HELD, 0);
            discard_our_pending(SPARE_SIGNAL); /* or it would take the place of the program's */
        }
    }
    *resumed_mask |= bit;
    put_back(info);
    return true;
}

uint64_t signal_mask_reveal(void)
{
    const uint64_t real = real_mask(), hidden = hidden_under(real);
    if (view.has_yielded &&
        real & SPARE_BIT) { /* blocked behind our back; one of ours would kill */
        signals_block_all();
        discard_our_pending(SPARE_SIGNAL);
    }
    if (hidden || real & SPARE_BIT)
        signals_restore(real | hidden);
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
    const uint64_t blocks = view.blocks;
    view.blocks = 0; /* for the wait, the kernel has the program's whole mask */
    const int result = NEXT(sigsuspend)(set);
    view.blocks = blocks;
    try_resuming();
    return result;
}

EXPORTED int signalfd(int fd, const sigset_t *set, int flags)
{
    const int result = NEXT(signalfd)(fd, set, flags);
    if (result >= 0 && mask_of(set) & SAMPLE_BIT)
        signal_mask_yield();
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
