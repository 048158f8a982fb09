#include "collector/runtime/signal_stacks.h"

#include "collector/runtime/next.h"
#include "collector/runtime/sampler.h"

#include <errno.h>
#include <setjmp.h>

enum { AUTODISARM = INT32_MIN }; /* SS_AUTODISARM, which glibc does not define */

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

static atomic_bool has_stopped_moving;

/* What the kernel would have, where it has ours. Its size is 0 if there is none. */
static THREAD_LOCAL stack_t program_stack;

static stack_t real_stack(void)
{
    stack_t stack = no_stack;
    SYS(SYS_sigaltstack, NULL, &stack);
    return stack;
}

static bool holds(const stack_t *stack, uintptr_t sp)
{
    return sp - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

static uintptr_t top_of(const stack_t *stack)
{
    return (uintptr_t)stack->ss_sp + stack->ss_size;
}

/* A signal that comes meanwhile finds no stack. */
static void set_program_stack(const stack_t *stack)
{
    program_stack.ss_size = 0;
    atomic_signal_fence(memory_order_seq_cst);
    program_stack.ss_sp = stack->ss_sp;
    program_stack.ss_flags = stack->ss_flags & ~SS_ONSTACK;
    atomic_signal_fence(memory_order_seq_cst);
    program_stack.ss_size = stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size;
}

void signal_stack_install(const struct thread *thread)
{
    stack_t former = no_stack;
    if (SYS(SYS_sigaltstack, &thread->signal_stack, &former) == 0 &&
        former.ss_sp != thread->signal_stack.ss_sp)
        set_program_stack(&former);
}

bool signal_stack_remove(const struct thread *thread)
{
    return real_stack().ss_sp != thread->signal_stack.ss_sp ||
           SYS(SYS_sigaltstack, &program_stack, NULL) == 0;
}

/* Not inlined, since the handler may have been resumed in another thread. */
static __attribute__((noinline)) void rearm(ucontext_t *context)
{
    if (!current_thread)
        return;
    set_program_stack(&context->uc_stack);
    context->uc_stack = current_thread->signal_stack;
}

/* A tail call, so the handler finds the stack as the kernel would have left it. */
static void start(int number, siginfo_t *info, void *context, signal_handler *handler,
                  uint64_t mask)
{
    if (mask != MASK_UNCHANGED)
        signals_restore(mask);
    handler(number, info, context);
}

static void start_disarmed(int number, siginfo_t *info, void *context, signal_handler *handler,
                           uint64_t mask)
{
    start(number, info, context, handler, mask);
    rearm(context);
}

static bool move_frame(struct handler_call *call, bool wants_alternate)
{
    const ucontext_t *context = signal_frame_context(call);
    /* The size comes first, as a thread that we do not know may have no thread-local variables. */
    if (!context || context->uc_stack.ss_size != SIGNAL_STACK_SIZE || has_stopped_moving ||
        !current_thread)
        return false;
    const stack_t *own = &current_thread->signal_stack;
    const uintptr_t sp = interrupted_sp(context), bottom = (uintptr_t)program_stack.ss_sp;
    if (!holds(own, call->sp) || holds(own, sp))
        return false;
    if (holds(&program_stack, sp))
        return signal_frame_move(call, interrupted_stack_end(context), bottom);
    if (wants_alternate && program_stack.ss_size)
        return signal_frame_move(call, top_of(&program_stack), bottom);
    return signal_frame_move(call, interrupted_stack_end(context), 0);
}

void signal_stack_place(struct handler_call *call, bool wants_alternate)
{
    call->start = start;
    if (move_frame(call, wants_alternate) && program_stack.ss_flags & AUTODISARM) {
        call->context->uc_stack = program_stack;
        set_program_stack(&no_stack);
        call->start = start_disarmed;
    }
}

void signal_stacks_stop_moving(void)
{
    has_stopped_moving = true;
}

/* As the kernel would judge it. */
static bool is_on_program_stack(void)
{
    return !(program_stack.ss_flags & AUTODISARM) &&
           holds(&program_stack, (uintptr_t)__builtin_frame_address(0));
}

bool signal_stack_is_in_use(void)
{
    return is_on_program_stack() || real_stack().ss_flags & SS_ONSTACK;
}

struct errand {
    void (*function)(void *);
    void *argument;
    uint64_t mask;
};

/* A signal must not find the program's alternate stack idle, if we have come from there. */
static void run_errand(void *state)
{
    const struct errand *errand = state;
    stack_t former = no_stack;
    const bool is_installed = SYS(SYS_sigaltstack, &current_thread->signal_stack, &former) == 0;
    signals_restore(errand->mask);
    errand->function(errand->argument);
    signals_block_all();
    if (is_installed)
        SYS(SYS_sigaltstack, &former, NULL);
}

void signal_stack_lend(size_t needed, void (*function)(void *), void *argument)
{
    const struct thread *thread = current_thread;
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (!thread || needed > SIGNAL_STACK_SIZE / 2 ||
        (here >= thread->stack_low + needed && here < thread->stack_high)) {
        function(argument);
        return;
    }
    struct errand errand = {function, argument, signals_block_all()};
    const bool has_run = sampler_run_on_own_stack(thread, run_errand, &errand);
    signals_restore(errand.mask);
    if (!has_run)
        function(argument);
}

static void hide_own_stack(stack_t *old)
{
    const bool is_in_use =
        is_on_program_stack() || (program_stack.ss_size && old->ss_flags & SS_ONSTACK);
    *old = program_stack;
    old->ss_flags |= is_in_use ? SS_ONSTACK : 0;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    const struct thread *thread = current_thread;
    if (!thread)
        return NEXT(sigaltstack)(stack, old);
    if (stack && is_on_program_stack() && real_stack().ss_sp == thread->signal_stack.ss_sp) {
        errno = EPERM;
        return -1;
    }
    /* The kernel has the new stack for a moment, so that it is the one to judge it. */
    const bool keeps_ours = stack && !runtime.has_retired && runtime_getpid() == runtime.pid;
    const uint64_t mask = keeps_ours ? signals_block_all() : 0;
    const int result = NEXT(sigaltstack)(stack, old);
    if (result == 0 && old && old->ss_sp == thread->signal_stack.ss_sp)
        hide_own_stack(old);
    if (result == 0 && keeps_ours)
        signal_stack_install(thread);
    if (keeps_ours)
        signals_restore(mask);
    return result;
}

/* longjmp under _FORTIFY_SOURCE. It aborts on a jump to a lower address, unless the kernel says
 * that this leaves an alternate stack. */
EXPORTED _Noreturn void __longjmp_chk(sigjmp_buf target, int value); // NOLINT
void __longjmp_chk(sigjmp_buf target, int value)                     // NOLINT
{
    (is_on_program_stack() ? NEXT(siglongjmp) : NEXT(__longjmp_chk))(target, value);
    __builtin_unreachable();
}
