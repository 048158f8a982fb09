#include "collector/runtime/interruptions.h"

#include "collector/runtime/memory.h"

#include <errno.h>

typedef void signal_handler(int, siginfo_t *, void *);

THREAD_LOCAL volatile struct interruptions interruptions;

static signal_handler *_Atomic handlers[NSIG];

void interruptions_note(const ucontext_t *context)
{
#if defined(__x86_64__)
    const greg_t *registers = context->uc_mcontext.gregs;
    const bool follows_call = registers[REG_RCX] == registers[REG_RIP]; /* as `syscall` leaves it */
    const long result = registers[REG_RAX];
#else
    const uint32_t supervisor_call = 0xd4000001;
    const long result = (long)context->uc_mcontext.regs[0];
    uint32_t previous = 0;
    const bool follows_call =
        (result == -EINTR || (result > 0 && result <= INT32_MAX)) &&
        memory_read(context->uc_mcontext.pc - sizeof previous, &previous, sizeof previous) &&
        previous == supervisor_call;
#endif
    if (follows_call) {
        interruptions.result = result;
        interruptions.by_counters++;
    }
}

/* A tail call, so the handler finds the stack as the kernel left it. */
static void enter_handler(int number, siginfo_t *info, void *context)
{
    interruptions.by_program++;
    handlers[number](number, info, context);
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
