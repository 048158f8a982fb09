#include "collector/runtime/rewind.h"

#include "collector/runtime/interruptions.h"
#include "collector/runtime/lost_input.h"
#include "collector/runtime/signal_actions.h"
#include "collector/runtime/thread.h"

/* A futex may wake for no reason in any case. And in a timed one, EINTR is how glibc learns that
 * the thread is cancelled. */
static bool may_rewind(ucontext_t *context, uint64_t number)
{
    return is_repeatable_call((int)number) && (int)number != SYS_futex &&
           !signal_actions_may_explain(context, current_thread->own_signal.is_owed);
}

void rewind_interrupted_call(ucontext_t *context, const struct code_object *object)
{
    struct registers registers;
    registers_from_context(&registers, context);
    uint64_t input;
    if (!object || !lost_input_find(object, &registers, &input))
        return;
#if defined(__x86_64__)
    if (may_rewind(context, input)) {
        context->uc_mcontext.gregs[REG_RAX] = (greg_t)input;
        context->uc_mcontext.gregs[REG_RIP] -= SYSTEM_CALL_SIZE;
    }
#else
    if (may_rewind(context, context->uc_mcontext.regs[8])) {
        context->uc_mcontext.regs[0] = input;
        context->uc_mcontext.pc -= SYSTEM_CALL_SIZE;
    }
#endif
}
