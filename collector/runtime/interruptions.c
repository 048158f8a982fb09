#include "collector/runtime/interruptions.h"

#include "collector/runtime/memory.h"
#include "collector/runtime/signal_stacks.h"
#include "common/unwind/registers.h"

#include <errno.h>

THREAD_LOCAL volatile struct interruptions interruptions;

static signal_handler *_Atomic handlers[NSIG];

bool is_repeatable_call(long number)
{
    /* Younger than some headers, and the same on every architecture. */
    enum { IO_URING_ENTER = 426, EPOLL_PWAIT2 = 441, FUTEX_WAITV = 449, FUTEX_WAIT_ONE = 455 };
    // clang-format off
    static const uint16_t repeatable[] = {
#if defined(__x86_64__)
        SYS_pause, SYS_poll, SYS_select, SYS_epoll_wait,
#endif
        SYS_nanosleep, SYS_clock_nanosleep, SYS_ppoll, SYS_pselect6, SYS_epoll_pwait, EPOLL_PWAIT2,
        SYS_futex, FUTEX_WAITV, FUTEX_WAIT_ONE, SYS_rt_sigtimedwait, SYS_rt_sigsuspend,
        SYS_preadv2, SYS_pwritev2, SYS_io_getevents,
        SYS_io_pgetevents, IO_URING_ENTER, SYS_msgrcv, SYS_msgsnd, SYS_semop, SYS_semtimedop,
        SYS_read, SYS_readv, SYS_write, SYS_writev, SYS_accept, SYS_accept4, SYS_connect,
        SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_sendto, SYS_sendmsg, SYS_sendmmsg,
        SYS_sendfile, SYS_splice, SYS_getrandom, SYS_fallocate, SYS_ioctl};
    // clang-format on
    for (size_t i = 0; i < COUNT_OF(repeatable); i++)
        if (repeatable[i] == number)
            return true;
    return false;
}

static long result_in(const ucontext_t *context)
{
#if defined(__x86_64__)
    return context->uc_mcontext.gregs[REG_RAX];
#else
    return (long)context->uc_mcontext.regs[0];
#endif
}

/* One that has failed with EINTR, or may have moved some bytes. */
static bool follows_call(const ucontext_t *context)
{
#if defined(__x86_64__)
    const uint16_t instruction = 0x050f;
    uint16_t previous = 0;
    const greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_RCX] != registers[REG_RIP]) /* as `syscall` leaves it */
        return false;
#else
    const uint32_t instruction = 0xd4000001;
    uint32_t previous = 0;
#endif
    const long result = result_in(context);
    /* A confined program may be killed for our look at its code, or at a transfer's file. */
    if (runtime.has_retired)
        return result == -EINTR;
    return (result == -EINTR || (result > 0 && result <= INT32_MAX)) &&
           memory_read(context_pc(context) - sizeof previous, &previous, sizeof previous) &&
           previous == instruction;
}

bool interruptions_note(const ucontext_t *context)
{
    if (!follows_call(context))
        return false;
    interruptions.result = result_in(context);
    interruptions.by_counters++;
    /* Our signal may come just as a handler returns to a call that it has ended. x86-64 has a
     * register in which to mark such a call. */
#if defined(__x86_64__)
    const bool is_ours = true;
#else
    const bool is_ours = !interruptions.by_program;
#endif
    return is_ours && interruptions.result == -EINTR && !interruptions.is_in_wrapper;
}

void interruptions_note_program(ucontext_t *context)
{
    interruptions.by_program++;
    interruptions.is_in_wrapper = false; /* it may jump out */
#if defined(__x86_64__)
    if (runtime.has_hardware_counters && !runtime.has_retired && context &&
        result_in(context) == -EINTR && follows_call(context))
        context->uc_mcontext.gregs[REG_RCX] = 0;
#else
    (void)context;
#endif
}

BLOCKING_SIGNAL_ENTRY(enter_handler, choose_handler);

static __attribute__((used)) void choose_handler(struct handler_call *call)
{
    if (runtime.has_hardware_counters)
        interruptions_note_program(signal_frame_context(call));
    call->handler = handlers[call->number];
    interruptions_place(call, true); /* without SA_ONSTACK, its frame needs no moving */
}

void interruptions_place(struct handler_call *call, bool wants_alternate)
{
    ucontext_t *context = signal_frame_context(call);
    if (context)
        COMPLETE_SIGNAL_ENTRY(context, enter_handler, choose_handler);
    signal_stack_place(call, wants_alternate);
}

bool interruptions_would_see(const void *installed)
{
    return installed == enter_handler;
}

void *interruptions_disguise(int number, void *handler, unsigned long flags)
{
    if (!(runtime.has_hardware_counters || flags & SA_ONSTACK) || handler == SIG_DFL ||
        handler == SIG_IGN || handler == SIG_ERR || handler == enter_handler || number < 1 ||
        number >= NSIG || runtime_getpid() != runtime.pid)
        return handler;
    handlers[number] = handler;
    return enter_handler;
}

void *interruptions_handler_of(int number)
{
    return number > 0 && number < NSIG ? handlers[number] : NULL;
}

void *interruptions_reveal(void *installed, void *behind)
{
    return installed == enter_handler ? behind : installed;
}
