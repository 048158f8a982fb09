#include "collector/runtime/signal_stacks.h"

#include "collector/runtime/next.h"
#include "collector/runtime/sampler.h"

#include <sys/auxv.h>
#include <sys/resource.h>

enum { USUAL_FRAME_SIZE = 3584, HANDLER_ROOM = 1024, MOST_ENLARGED = 256 };
enum { MAY_BE_SUSPENDED = INT32_MIN }; /* SS_AUTODISARM, which glibc does not define */

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

static atomic_bool has_handler_for_stack, has_own_stacks; /* the program */

/* What the program installed, where ours stands in for it. */
static THREAD_LOCAL stack_t too_small;

static stack_t real_stack(void)
{
    stack_t stack = no_stack;
    SYS(SYS_sigaltstack, NULL, &stack);
    return stack;
}

/* Bare, such a handler would have had the thread's own stack. Mappings are limited, and address
 * space may be, so those are left to the program first. */
static void enlarge(struct thread *thread)
{
    const size_t page = runtime.page_size;
    const size_t size = (thread->stack_high - thread->stack_low) / page * page;
    static atomic_uint enlarged_count;
    struct rlimit space = {0};
    if (size <= thread->signal_stack.ss_size || SYS(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space) ||
        space.rlim_cur != RLIM_INFINITY || ++enlarged_count > MOST_ENLARGED)
        return;
    uint8_t *base =
        sys_map(page + size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (!base)
        return;
    SYS(SYS_mprotect, base, page, PROT_NONE);
    thread->signal_stack = (stack_t){.ss_sp = base + page, .ss_size = size};
}

void signal_stack_install(struct thread *thread)
{
    if (!(real_stack().ss_flags & SS_DISABLE))
        return;
    if (has_handler_for_stack && !has_own_stacks)
        enlarge(thread);
    SYS(SYS_sigaltstack, &thread->signal_stack, NULL);
}

void signal_stacks_expect_program(void)
{
    struct thread *thread = current_thread;
    if (has_own_stacks || !runtime_owns_process())
        return;
    has_handler_for_stack = true;
    const uint64_t mask = signals_block_all();
    if (thread && real_stack().ss_sp == thread->signal_stack.ss_sp && signal_stack_remove(thread))
        signal_stack_install(thread);
    signals_restore(mask);
}

bool signal_stack_remove(const struct thread *thread)
{
    return real_stack().ss_sp != thread->signal_stack.ss_sp ||
           SYS(SYS_sigaltstack, too_small.ss_sp ? &too_small : &no_stack, NULL) == 0;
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

/* Room for the program's frame and ours, and for the registers that the loader saves between them
 * when the handler first calls a function. Handlers that may be suspended cannot share one
 * stand-in, so they do without the loader's room. */
static size_t least_shared_size(const stack_t *stack)
{
    const size_t frame = getauxval(AT_MINSIGSTKSZ);
    const size_t frames = stack->ss_flags & MAY_BE_SUSPENDED ? 2 : 3;
    return frames * (frame ? frame : USUAL_FRAME_SIZE) + HANDLER_ROOM;
}

static void hide_own_stack(const struct thread *thread, stack_t *old)
{
    if (old->ss_sp != thread->signal_stack.ss_sp)
        return;
    const int flags = old->ss_flags;
    *old = too_small.ss_sp ? too_small : no_stack;
    old->ss_flags |= too_small.ss_sp ? flags : 0;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
    const struct thread *thread = current_thread;
    if (!thread || runtime.has_retired) {
        const int result = NEXT(sigaltstack)(stack, old);
        if (result == 0 && thread && old)
            hide_own_stack(thread, old);
        return result;
    }
    const stack_t wanted = stack ? *stack : no_stack;
    const uint64_t mask = signals_block_all();
    const int result = NEXT(sigaltstack)(stack ? &wanted : NULL, old);
    if (result == 0 && old)
        hide_own_stack(thread, old);
    if (result == 0 && stack && runtime_getpid() == runtime.pid) {
        const bool is_off = wanted.ss_flags & SS_DISABLE,
                   is_small = wanted.ss_size < least_shared_size(&wanted);
        has_own_stacks = has_own_stacks || !is_off;
        too_small = !is_off && is_small ? wanted : (stack_t){0};
        if (is_off || is_small)
            SYS(SYS_sigaltstack, &thread->signal_stack, NULL);
    }
    signals_restore(mask);
    return result;
}
