/* The native architecture's general registers, in DWARF's numbering. Safe in a signal handler.
 *
 * A walk knows every register in the interrupted frame. Above it, it follows those that compilers
 * base frames on: the stack pointer, the frame pointer and the realignment base. It goes back for
 * the others when a frame needs them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)
enum {
    REGISTER_COUNT = 16,
    REGISTER_BASE = 3, /* rbx */
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    CALL_PUSHES = 8, /* bytes that a call takes from the stack */
    INSTRUCTION_ALIGNMENT = 1,
    CALLEE_SAVED = 0xf0c8, /* rbx, rbp, rsp, r12 to r15 */
};
#elif defined(__aarch64__)
enum {
    REGISTER_COUNT = 32,
    REGISTER_BASE = 19,
    REGISTER_FP = 29,
    REGISTER_LINK = 30,
    REGISTER_SP = 31,
    CALL_PUSHES = 0,
    INSTRUCTION_ALIGNMENT = 4,
};
#define CALLEE_SAVED UINT32_C(0xbff80000) /* x19 to x29, sp */
#else
#error "Stacktally supports x86-64 and aarch64"
#endif

#define REGISTER_BIT(number) (UINT32_C(1) << (number))

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; /* a REGISTER_BIT for each valid value */
    uint64_t pc;
};

static inline void register_set(struct registers *registers, uint32_t number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}

/* The leading words of an mcontext_t, which hold all that a walk needs. */
struct saved_registers {
    uint64_t word[34];
};

#if defined(__x86_64__)
/* From a signal trampoline's start to its system call. */
enum { SIGNAL_RETURN_CALL = 7 };

/* From a signal trampoline's stack pointer to the interrupted registers. */
enum { SIGNAL_FRAME_REGISTERS = __builtin_offsetof(ucontext_t, uc_mcontext) };

static inline void registers_load(struct registers *registers, const struct saved_registers *saved)
{
    static const uint8_t slot[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers->value[i] = saved->word[slot[i]];
    registers->known = REGISTER_BIT(REGISTER_COUNT) - 1;
    registers->pc = saved->word[REG_RIP];
}

static inline uint64_t context_pc(const ucontext_t *context)
{
    return (uint64_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline void context_set_frame(ucontext_t *context, uint64_t pc, uint64_t sp, uint64_t fp)
{
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)pc;
    context->uc_mcontext.gregs[REG_RSP] = (greg_t)sp;
    context->uc_mcontext.gregs[REG_RBP] = (greg_t)fp;
}

static inline uint64_t strip_signature(uint64_t return_address)
{
    return return_address;
}
#else
enum { SIGNAL_RETURN_CALL = 4 };

/* The kernel's frame starts with a siginfo_t. */
enum { SIGNAL_FRAME_REGISTERS = 128 + __builtin_offsetof(ucontext_t, uc_mcontext) };

static inline void registers_load(struct registers *registers, const struct saved_registers *saved)
{
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers->value[i] = saved->word[1 + i]; /* after fault_address */
    registers->known = UINT32_MAX;
    registers->pc = saved->word[1 + REGISTER_COUNT];
}

static inline uint64_t context_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static inline void context_set_frame(ucontext_t *context, uint64_t pc, uint64_t sp, uint64_t fp)
{
    context->uc_mcontext.pc = pc;
    context->uc_mcontext.sp = sp;
    context->uc_mcontext.regs[REGISTER_FP] = fp;
}

/* Removes a pointer authentication code. Older processors run the instruction as a no-op. */
static inline uint64_t strip_signature(uint64_t return_address)
{
    register uint64_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link)); /* xpaclri */
    return link;
}
#endif

static inline void registers_from_context(struct registers *registers, const ucontext_t *context)
{
    registers_load(registers, (const void *)&context->uc_mcontext);
}
