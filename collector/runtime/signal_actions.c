#include "collector/runtime/signal_actions.h"

#include "collector/runtime/interruptions.h"
#include "collector/runtime/memory.h"
#include "collector/runtime/next.h"
#include "collector/runtime/sampler.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/signal_stacks.h"

#include <errno.h>

enum { FLAG_RESTORER = 0x04000000 };

/* As the system call takes it. libc's wrapper may be a sanitizer's, which would defer our signals.
 */
struct kernel_action {
    void *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct shared_signal {
    int number; /* 0 if unused */
    struct kernel_action program;
    bool interrupts; /* by siginterrupt */
} shared[3];

static struct lock lock;
static atomic_long lock_owner; /* the process: a lock inherited across a fork is stale */

/* For each signal, those of ours that its handler asked to block, and does not. */
static _Atomic uint64_t opened_bits[NSIG];
static _Atomic uint64_t bits_to_open; /* none until we have started */
static _Atomic uint64_t early_bits;   /* signals whose actions were set before that */

#if defined(__x86_64__)
/* Unwinders know a signal frame by these very instructions, and look one byte before them. */
void return_from_signal(void);
__asm__(".text\nnop\n.hidden return_from_signal\nreturn_from_signal: movq $15, %rax; syscall\n");
#endif

static struct shared_signal *shared_of(int number)
{
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (number && shared[i].number == number)
            return &shared[i];
    return NULL;
}

static bool is_handler(const void *handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

static void set_kernel_action(int number, struct kernel_action action)
{
#if defined(__x86_64__)
    action.flags |= FLAG_RESTORER;
    action.restorer = return_from_signal;
#endif
    SYS(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
}

/* The caller has all signals blocked. */
static void take_lock(void)
{
    const long pid = runtime_getpid();
    if (lock_owner != pid && atomic_exchange(&lock_owner, pid) != pid)
        lock = (struct lock){0};
    lock_take(&lock);
}

static void start_nothing(int number, siginfo_t *info, void *context, signal_handler *handler,
                          uint64_t mask)
{
    (void)number, (void)info, (void)context, (void)handler, (void)mask;
}

static void choose_program_handler(struct handler_call *call)
{
    struct shared_signal *signal = shared_of(call->number);
    take_lock();
    const struct kernel_action action = signal->program;
    if (is_handler(action.handler) && action.flags & SA_RESETHAND)
        signal->program.handler = SIG_DFL;
    lock_release(&lock);
    if (action.handler == SIG_DFL && signal->number == SPARE_SIGNAL) { /* fatal, once we return */
        set_kernel_action(SPARE_SIGNAL, action);
        SYS(SYS_rt_tgsigqueueinfo, runtime_getpid(), SYS(SYS_gettid), SPARE_SIGNAL, call->info);
    }
    if (!is_handler(action.handler))
        return;
    const uint64_t own = action.flags & SA_NODEFER ? 0 : signal_bit(signal->number);
    call->handler = action.handler;
    call->mask = *mask_word(&call->context->uc_sigmask) | (action.mask & ~bits_to_open) | own;
    interruptions_note_program(call->context);
    interruptions_place(call, action.flags & SA_ONSTACK);
}

/* Returns whether the program is to get the signal too. */
static bool take_sample_signal(int number, siginfo_t *info, ucontext_t *context)
{
    const bool is_sampling_signal = number == signal_mask_sampling_signal();
    const bool is_ours = is_sampling_signal && sampler_sent(info);
    if (is_ours || (is_sampling_signal && runtime_owns_process()))
        sampler_handle(info, context);
    const bool is_due = own_signal_is_due(info, is_ours);
    const bool is_held = is_due && signal_mask_hold(info, context);
    signal_mask_follow_yield(context);
    return is_due && !is_held;
}

static void take_toggle_signal(const siginfo_t *info)
{
    const bool is_own = info->si_code > 0 || info->si_pid == runtime_getpid();
    control_toggle(runtime.control, runtime_now(), is_own);
}

SIGNAL_ENTRY(on_shared_signal, take_shared_signal);

static __attribute__((used)) void take_shared_signal(struct handler_call *call)
{
    call->start = start_nothing;
    if (!(signal_bit(call->number) & OUR_SIGNAL_BITS))
        take_toggle_signal(call->info);
    else if (!take_sample_signal(call->number, call->info, call->context))
        return;
    choose_program_handler(call);
}

/* Our own signals seldom meet a system call, so whether one restarts is the program's choice. */
static void install_ours(const struct shared_signal *signal)
{
    const bool restarts =
        !is_handler(signal->program.handler) || signal->program.flags & SA_RESTART;
    set_kernel_action(signal->number, (struct kernel_action){.handler = on_shared_signal,
                                                             .flags = SA_SIGINFO | SA_ONSTACK |
                                                                      (restarts ? SA_RESTART : 0),
                                                             .mask = UINT64_MAX});
}

/* glibc installs the handlers of two signals by itself, and never looks at them again. */
static bool is_seen_from_now(int number, struct kernel_action action)
{
    enum { GLIBC_CANCEL = 32, GLIBC_SET_ID = 33 };
    if (interruptions_would_see(action.handler))
        return true;
    if (number != GLIBC_CANCEL && number != GLIBC_SET_ID)
        return false;
    action.handler = interruptions_disguise(number, action.handler, action.flags);
    return SYS(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask) == 0 &&
           number != GLIBC_CANCEL; /* which may have run just now, and must not be lost */
}

bool signal_actions_may_explain(ucontext_t *context, bool is_owed_own)
{
    uint64_t waiting = 0;
    SYS(SYS_rt_sigpending, &waiting, sizeof waiting);
    waiting = (waiting | (is_owed_own ? signal_bit(SAMPLE_SIGNAL) : 0)) &
              ~*mask_word(&context->uc_sigmask);
    for (int number = 1; number < NSIG; number++) {
        const struct shared_signal *signal = shared_of(number);
        struct kernel_action action = signal ? signal->program : (struct kernel_action){0};
        if (!signal)
            SYS(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask);
        if (is_handler(action.handler) &&
            ((!signal && !is_seen_from_now(number, action)) || waiting & signal_bit(number)))
            return true;
    }
    return false;
}

/* Go asks the kernel for the signal stack, and ends the process if its handler runs on another. It
 * is known by the action with which it preempts goroutines, even when it is a stripped library. */
static bool is_go_action(int number, const struct kernel_action *action)
{
    const unsigned long flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    const uint64_t some_of_all = signal_bit(SIGHUP) | signal_bit(SIGSEGV) | signal_bit(NSIG - 1);
    return number == SIGURG && (action->flags & flags) == flags &&
           (action->mask & some_of_all) == some_of_all;
}

static void disguise_early_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct kernel_action action = {0};
        if (!(early_bits & signal_bit(number)) || shared_of(number) ||
            SYS(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask) ||
            !(action.flags & SA_ONSTACK))
            continue;
        action.handler = interruptions_disguise(number, action.handler, action.flags);
        SYS(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
    }
}

void signal_actions_take_over(void)
{
    const int numbers[COUNT_OF(shared)] = {SAMPLE_SIGNAL, SPARE_SIGNAL,
                                           runtime.control->toggle_signal};
    bits_to_open = OUR_SIGNAL_BITS;
    for (size_t i = 0; i < COUNT_OF(shared) && numbers[i]; i++) {
        SYS(SYS_rt_sigaction, numbers[i], NULL, &shared[i].program, sizeof(uint64_t));
        shared[i].number = numbers[i];
        if (is_go_action(numbers[i], &shared[i].program))
            signal_stacks_stop_moving();
        install_ours(&shared[i]);
    }
    disguise_early_handlers();
}

/* Whether the kernel has our handler. A vfork child's own actions go straight to the kernel. */
static bool is_ours_installed(int number)
{
    struct kernel_action real = {0};
    SYS(SYS_rt_sigaction, number, NULL, &real, sizeof real.mask);
    return real.handler == on_shared_signal;
}

void signal_actions_before_exec(void)
{
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (shared[i].program.handler == SIG_IGN && is_ours_installed(shared[i].number))
            set_kernel_action(shared[i].number, shared[i].program);
}

void signal_actions_after_exec(void)
{
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (shared[i].program.handler == SIG_IGN && runtime_getpid() == runtime.pid)
            install_ours(&shared[i]);
}

void signal_actions_after_yield(void)
{
    const uint64_t bit = signal_bit(SAMPLE_SIGNAL);
    bits_to_open &= ~bit;
    for (int number = 1; number < NSIG; number++) {
        struct kernel_action action = {0};
        if (!(atomic_fetch_and(&opened_bits[number], ~bit) & bit) ||
            SYS(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask))
            continue;
        action.mask |= bit;
        SYS(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
    }
}

static int change_shared_action(struct shared_signal *signal, const struct sigaction *action,
                                struct sigaction *old)
{
    const bool owns_process = runtime_getpid() == runtime.pid;
    if (!owns_process && !is_ours_installed(signal->number))
        return NEXT(sigaction)(signal->number, action, old);
    const uint64_t unblockable = signal_bit(SIGKILL) | signal_bit(SIGSTOP);
    const struct kernel_action wanted =
        action ? (struct kernel_action){action->sa_handler, (unsigned)action->sa_flags, NULL,
                                        mask_of(&action->sa_mask) & ~unblockable}
               : (struct kernel_action){0};
    if (signal->number == SAMPLE_SIGNAL && is_handler(wanted.handler))
        signal_mask_yield();
    if (is_go_action(signal->number, &wanted))
        signal_stacks_stop_moving();
    struct kernel_action previous = signal->program;
    if (owns_process) {
        const uint64_t mask = signals_block_all();
        take_lock();
        previous = signal->program;
        if (action) {
            signal->program = wanted;
            install_ours(signal);
        }
        lock_release(&lock);
        signals_restore(mask);
    } else if (action) {
        set_kernel_action(signal->number, wanted);
    }
    if (old) {
        *old = (struct sigaction){.sa_handler = previous.handler, .sa_flags = (int)previous.flags};
        *mask_word(&old->sa_mask) = previous.mask;
    }
    return 0;
}

static int change_action(int number, const struct sigaction *action, struct sigaction *old)
{
    struct shared_signal *signal = shared_of(number);
    if (signal)
        return change_shared_action(signal, action, old);
    if (!bits_to_open || number < 1 || number >= NSIG) {
        early_bits |= action ? signal_bit(number) : 0;
        return NEXT(sigaction)(number, action, old);
    }

    const uint64_t was_opened = opened_bits[number];
    const uint64_t bits = action ? mask_of(&action->sa_mask) & bits_to_open : 0;
    void *const former = interruptions_handler_of(number);
    struct sigaction opened;
    if (action) {
        opened = *action;
        opened.sa_handler =
            interruptions_disguise(number, action->sa_handler, (unsigned)action->sa_flags);
        *mask_word(&opened.sa_mask) &= ~bits;
    }
    const int result = NEXT(sigaction)(number, action ? &opened : NULL, old);
    if (result == 0 && old) {
        old->sa_handler = interruptions_reveal(old->sa_handler, former);
        *mask_word(&old->sa_mask) |= was_opened;
    }
    if (result == 0 && action && bits != was_opened && runtime_getpid() == runtime.pid)
        opened_bits[number] = bits;
    return result;
}

/* `action` is a copy of ours, or NULL. Returns 0 or an error number. */
static int change_raw_in_disguise(int number, struct kernel_action *action,
                                  struct kernel_action *old)
{
    void *const former = interruptions_handler_of(number);
    if (action)
        action->handler = interruptions_disguise(number, action->handler, action->flags);
    const int error = (int)-SYS(SYS_rt_sigaction, number, action, old, sizeof old->mask);
    if (old && !error)
        old->handler = interruptions_reveal(old->handler, former);
    return error;
}

bool signal_actions_take_raw(int number, const void *action, void *old, int *error)
{
    struct shared_signal *signal = shared_of(number);
    struct kernel_action raw = {0};
    if (!bits_to_open || runtime.has_retired ||
        (action && !memory_read((uintptr_t)action, &raw, sizeof raw)))
        return false;
    if (!signal) {
        *error = change_raw_in_disguise(number, action ? &raw : NULL, old);
        return true;
    }
    /* This tries whether `old` can be written. The kernel sets the action either way. */
    *error = (int)-SYS(SYS_rt_sigaction, number, NULL, old, sizeof raw.mask);
    struct sigaction wanted = {.sa_handler = raw.handler, .sa_flags = (int)raw.flags}, former;
    *mask_word(&wanted.sa_mask) = raw.mask;
    if (change_shared_action(signal, action ? &wanted : NULL, &former))
        return false;
    if (old && !*error)
        *(struct kernel_action *)old = (struct kernel_action){
            former.sa_handler, (unsigned)former.sa_flags, NULL, mask_of(&former.sa_mask)};
    return true;
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return change_action(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
    if (!(flags & SA_NODEFER))
        *mask_word(&action.sa_mask) = signal_bit(number);
    if (handler == SIG_ERR)
        errno = EINVAL;
    return handler == SIG_ERR || change_action(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

static sighandler_t pass_on(__typeof__(signal) *next, int number, sighandler_t handler)
{
    void *const former = interruptions_handler_of(number);
    const sighandler_t old = next(number, interruptions_disguise(number, handler, 0));
    if (old != SIG_ERR && number > 0 && number < NSIG && opened_bits[number] &&
        runtime_getpid() == runtime.pid)
        opened_bits[number] = 0;
    return interruptions_reveal(old, former);
}

/* libc's older interfaces call its sigaction directly, so each needs its own interposer. */

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    const struct shared_signal *ours = shared_of(number);
    return ours ? set_handler(number, handler, ours->interrupts ? 0 : SA_RESTART)
                : pass_on(NEXT(signal), number, handler);
}

EXPORTED sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return shared_of(number) ? set_handler(number, handler, SA_RESETHAND | SA_NODEFER)
                             : pass_on(NEXT(sysv_signal), number, handler);
}

EXPORTED __typeof__(signal) bsd_signal __attribute__((alias("signal"), leaf, nothrow));
EXPORTED __typeof__(signal) ssignal __attribute__((alias("signal")));
EXPORTED __typeof__(signal) __sysv_signal __attribute__((alias("sysv_signal"))); // NOLINT

EXPORTED int sigignore(int number)
{
    return change_action(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
}

EXPORTED sighandler_t sigset(int number, sighandler_t handler)
{
    struct sigaction old;
    sigset_t one = {0}, blocked;
    if (change_action(
            number, handler == SIG_HOLD ? NULL : &(struct sigaction){.sa_handler = handler}, &old))
        return SIG_ERR;
    *mask_word(&one) = signal_bit(number);
    signal_mask_change(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &one, &blocked);
    return mask_of(&blocked) & signal_bit(number) ? SIG_HOLD : old.sa_handler;
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
EXPORTED int siginterrupt(int number, int interrupts)
{
    struct shared_signal *ours = shared_of(number);
    struct sigaction action;
    if (!ours)
        return NEXT(siginterrupt)(number, interrupts);
    ours->interrupts = interrupts;
    change_action(number, NULL, &action);
    action.sa_flags = interrupts ? action.sa_flags & ~SA_RESTART : action.sa_flags | SA_RESTART;
    return change_action(number, &action, NULL);
}
