#include "collector/runtime/signal_stacks.h"

#include "collector/runtime/next.h"

#include <sys/auxv.h>

enum { USUAL_FRAME_SIZE = 3584, HANDLER_ROOM = 1024 };

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

/* What the program installed, where ours stands in for it. */
static THREAD_LOCAL stack_t too_small;

static stack_t real_stack(void)
{
    stack_t stack = no_stack;
    SYS(SYS_sigaltstack, NULL, &stack);
    return stack;
}

void signal_stack_install(const struct thread *thread)
{
    if (real_stack().ss_flags & SS_DISABLE)
        SYS(SYS_sigaltstack, &thread->signal_stack, NULL);
}

bool signal_stack_remove(const struct thread *thread)
{
    return real_stack().ss_sp != thread->signal_stack.ss_sp ||
           SYS(SYS_sigaltstack, &no_stack, NULL) == 0;
}

static size_t least_shared_size(void)
{
    const size_t frame = getauxval(AT_MINSIGSTKSZ);
    return 2 * (frame ? frame : USUAL_FRAME_SIZE) + HANDLER_ROOM;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    const struct thread *thread = current_thread;
    if (!thread || runtime.has_retired)
        return NEXT(sigaltstack)(stack, old);
    const stack_t wanted = stack ? *stack : no_stack;
    const uint64_t mask = signals_block_all();
    const int result = NEXT(sigaltstack)(stack ? &wanted : NULL, old);
    if (result == 0 && old && old->ss_sp == thread->signal_stack.ss_sp) {
        const int flags = old->ss_flags;
        *old = too_small.ss_sp ? too_small : no_stack;
        old->ss_flags |= too_small.ss_sp ? flags : 0;
    }
    if (result == 0 && stack && runtime_getpid() == runtime.pid) {
        const bool is_off = wanted.ss_flags & SS_DISABLE,
                   is_small = wanted.ss_size < least_shared_size();
        too_small = !is_off && is_small ? wanted : (stack_t){0};
        if (is_off || is_small)
            SYS(SYS_sigaltstack, &thread->signal_stack, NULL);
    }
    signals_restore(mask);
    return result;
}
