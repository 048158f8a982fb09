#include "collector/runtime/interruptions.h"

#include "collector/runtime/memory.h"
#include "common/unwind/registers.h"

#include <errno.h>

typedef void signal_handler(int, siginfo_t *, void *);

THREAD_LOCAL volatile struct interruptions interruptions;

static signal_handler *_Atomic handlers[NSIG];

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
#if defined(__x86_64__)
    if (runtime.has_hardware_counters && context && result_in(context) == -EINTR &&
        follows_call(context))
        context->uc_mcontext.gregs[REG_RCX] = 0;
#else
    (void)context;
#endif
}

/* A tail call, so the handler finds the stack as the kernel left it. */
static void enter_handler(int number, siginfo_t *info, void *context)
{
    /* Whoever chains handlers may pass no context. The kernel's follows the return address. */
    const bool is_from_kernel = context == (void **)__builtin_frame_address(0) + 2;
    interruptions_note_program(is_from_kernel ? context : NULL);
    handlers[number](number, info, context);
}

bool interruptions_would_see(const void *installed)
{
    return installed == enter_handler;
}

void *interruptions_disguise(int number, void *handler)
{
    if (!runtime.has_hardware_counters || handler == SIG_DFL || handler == SIG_IGN ||
        handler == SIG_ERR || handler == enter_handler || number < 1 || number >= NSIG ||
        runtime_getpid() != runtime.pid)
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
