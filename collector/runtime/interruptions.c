#include "collector/runtime/interruptions.h"

typedef void signal_handler(int, siginfo_t *, void *);

THREAD_LOCAL volatile struct interruptions interruptions;

static signal_handler *_Atomic handlers[NSIG];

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
