#include "collector/runtime/signal_frames.h"

#include "collector/runtime/runtime.h"
#include "common/unwind/registers.h"

#include <stddef.h>

__attribute__((used)) const bool *const signal_entry_has_retired = &runtime.has_retired;

#if defined(__x86_64__)

enum { RED_ZONE = 128, FRAME_ALIGNMENT = 64 };

ucontext_t *signal_frame_context(const struct handler_call *call)
{
    return (uintptr_t)call->context == call->sp + sizeof(void *) ? call->context : NULL;
}

uintptr_t interrupted_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* The vector registers come last, and say how large they are. Emulators such as Valgrind keep more
 * after them, so without that size the frame is taken to reach the top of its stack. */
static uintptr_t end_of_frame(const struct handler_call *call)
{
    enum { DESCRIPTION_OFFSET = 464 };
    const ucontext_t *context = call->context;
    const uintptr_t registers = (uintptr_t)context->uc_mcontext.fpregs;
    const struct _fpx_sw_bytes *description = (const void *)(registers + DESCRIPTION_OFFSET);
    return registers && description->magic1 == FP_XSTATE_MAGIC1
               ? registers + description->extended_size
               : (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
}

static void shift_pointers(struct handler_call *call, uintptr_t shift)
{
    mcontext_t *machine = &call->context->uc_mcontext;
    call->info = (siginfo_t *)((uintptr_t)call->info + shift);
    if (machine->fpregs)
        machine->fpregs = (fpregset_t)((uintptr_t)machine->fpregs + shift);
}

static struct handler_call interrupted_call(const ucontext_t *context, bool has_saved)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    if (has_saved)
        return *(const struct handler_call *)interrupted_sp(context);
    return (struct handler_call){.number = (int)registers[REG_RDI],
                                 .info = (siginfo_t *)registers[REG_RSI],
                                 .context = (ucontext_t *)registers[REG_RDX],
                                 .sp = interrupted_sp(context)};
}

static void resume_in(ucontext_t *context, const struct handler_call *call)
{
    greg_t *registers = context->uc_mcontext.gregs;
    registers[REG_RDI] = call->number;
    registers[REG_RSI] = (greg_t)call->info;
    registers[REG_RDX] = (greg_t)call->context;
    registers[REG_RCX] = (greg_t)call->handler;
    registers[REG_R8] = (greg_t)call->mask;
    registers[REG_RSP] = (greg_t)call->sp;
    registers[REG_RIP] = (greg_t)call->start;
}

#else

enum { RED_ZONE = 0, FRAME_ALIGNMENT = 16 };

/* The kernel passes no context without SA_SIGINFO, so the sign is a return to rt_sigreturn. */
ucontext_t *signal_frame_context(const struct handler_call *call)
{
    const uint32_t load_number = 0xd2801168, system_call = 0xd4000001;
    const uint32_t *code = (const uint32_t *)call->return_address;
    return code[0] == load_number && code[1] == system_call
               ? (ucontext_t *)(call->sp + sizeof(siginfo_t))
               : NULL;
}

uintptr_t interrupted_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

/* A copy of the interrupted frame pointer and return address comes last. */
static uintptr_t end_of_frame(const struct handler_call *call)
{
    return call->frame_pointer + 2 * sizeof(void *);
}

/* Large vector registers lie beyond the context, where one of its records points. */
static void shift_pointers(struct handler_call *call, uintptr_t shift)
{
    call->info = (siginfo_t *)call->sp;
    call->frame_pointer += shift;
    for (struct _aarch64_ctx *record = (void *)call->context->uc_mcontext.__reserved; record->magic;
         record = (void *)((uint8_t *)record + record->size))
        if (record->magic == EXTRA_MAGIC)
            ((struct extra_context *)record)->datap += shift;
}

static struct handler_call interrupted_call(const ucontext_t *context, bool has_saved)
{
    const mcontext_t *machine = &context->uc_mcontext;
    const size_t first = has_saved ? 9 : 0;
    return (struct handler_call){.number = (int)machine->regs[first],
                                 .info = (siginfo_t *)machine->regs[first + 1],
                                 .context = (ucontext_t *)machine->regs[first + 2],
                                 .sp = has_saved ? machine->regs[12] : machine->sp,
                                 .frame_pointer = machine->regs[29],
                                 .return_address = machine->regs[30]};
}

static void resume_in(ucontext_t *context, const struct handler_call *call)
{
    mcontext_t *machine = &context->uc_mcontext;
    machine->regs[0] = (unsigned)call->number;
    machine->regs[1] = (uintptr_t)call->info;
    machine->regs[2] = (uintptr_t)call->context;
    machine->regs[3] = (uintptr_t)call->handler;
    machine->regs[4] = call->mask;
    machine->regs[29] = call->frame_pointer;
    machine->sp = call->sp;
    machine->pc = (uintptr_t)call->start;
}

#endif

uintptr_t interrupted_stack_end(const ucontext_t *context)
{
    return interrupted_sp(context) - RED_ZONE;
}

bool signal_frame_move(struct handler_call *call, uintptr_t new_end, uintptr_t limit)
{
    const ucontext_t *context = signal_frame_context(call);
    const uintptr_t end = end_of_frame(call);
    const uintptr_t shift = (new_end - end) & -(uintptr_t)FRAME_ALIGNMENT;
    if (call->sp + shift <= limit)
        return false;
    __builtin_memcpy((void *)(call->sp + shift), (const void *)call->sp, end - call->sp);
    call->sp += shift;
    call->context = (ucontext_t *)((uintptr_t)context + shift);
    shift_pointers(call, shift);
    return true;
}

void signal_entry_complete(ucontext_t *context, uintptr_t entry, uintptr_t saved, uintptr_t blocked,
                           void (*choose)(struct handler_call *))
{
    const uintptr_t pc = context_pc(context);
    if (pc < entry || pc >= blocked)
        return;
    struct handler_call call = interrupted_call(context, pc >= saved);
    call.mask = MASK_UNCHANGED;
    choose(&call);
    resume_in(context, &call);
}
