/* The kernel's signal frames, and how to start a handler on a frame that has been moved.
 *
 * An entry is a few instructions that are installed as a handler. It asks a function what to run
 * and where, and then jumps there. It leaves no frame of its own, on the stack or the shadow stack.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

typedef void signal_handler(int, siginfo_t *, void *);

#define MASK_UNCHANGED UINT64_MAX /* the kernel reports no mask with SIGKILL */

/* What an entry was called with, and then how it goes on. The entries know this layout. */
struct handler_call {
    int number;
    siginfo_t *info;
    ucontext_t *context;
    uintptr_t sp;
    signal_handler *handler;
    uint64_t mask; /* for the handler */
    void (*start)(int, siginfo_t *, void *, signal_handler *handler, uint64_t mask);
    uintptr_t frame_pointer, return_address; /* on aarch64 */
};
_Static_assert(sizeof(struct handler_call) == 72, "the entries make room for it");

/* Defines the handler `name`. It calls `void choose(struct handler_call *)`, which must be marked
 * as used, and must set `start`. For an action that blocks all signals. */
#define SIGNAL_ENTRY(name, choose) DEFINE_SIGNAL_ENTRY(name, choose, "")

/* The same for an action with the program's mask. It first blocks all signals, unless the runtime
 * has retired, and sets `mask` to what the kernel had made it. The action cannot do the blocking:
 * the mask of a wait such as sigsuspend, which a handler inherits, would be lost. */
#define BLOCKING_SIGNAL_ENTRY(name, choose) DEFINE_SIGNAL_ENTRY(name, choose, SIGNAL_ENTRY_BLOCKING)

/* If `context` was interrupted in that entry before it had blocked signals, does the rest of the
 * entry's work, so that the context resumes in `start`. */
#define COMPLETE_SIGNAL_ENTRY(context, name, choose)                           \
    signal_entry_complete(context, (uintptr_t)(name), (uintptr_t)name##_saved, \
                          (uintptr_t)name##_blocked, choose)
void signal_entry_complete(ucontext_t *context, uintptr_t entry, uintptr_t saved, uintptr_t blocked,
                           void (*choose)(struct handler_call *));

// clang-format off
#define DEFINE_SIGNAL_ENTRY(name, choose, blocking)                                          \
    __attribute__((visibility("hidden"))) signal_handler name, name##_saved, name##_blocked; \
    __asm__(".pushsection .text\n"                                                           \
            ".type " #name ", %function\n"                                                   \
            ".balign 16\n"                                                                   \
            #name ": .cfi_startproc\n" SIGNAL_ENTRY_SAVING                                   \
            #name "_saved:\n" blocking                                                       \
            #name "_blocked:\n" SIGNAL_ENTRY_CHOOSING(#choose)                               \
            ".cfi_endproc\n"                                                                 \
            ".size " #name ", . - " #name "\n"                                               \
            ".popsection")

/* Saving ends by lowering the stack pointer. Choosing ends by setting it, since a signal may then
 * overwrite the stack that was left. */
#if defined(__x86_64__)
#define SIGNAL_ENTRY_SAVING                                                             \
    "endbr64; mov %edi, -72(%rsp); mov %rsi, -64(%rsp); mov %rdx, -56(%rsp)\n"          \
    "mov %rsp, -48(%rsp); movq $-1, -32(%rsp); sub $72, %rsp; .cfi_def_cfa_offset 80\n"
#define SIGNAL_ENTRY_BLOCKING                                                           \
    "mov signal_entry_has_retired(%rip), %rax; cmpb $0, (%rax); jne 1f\n"               \
    "mov $2, %edi; lea 40(%rsp), %rsi; mov %rsi, %rdx; mov $8, %r10d\n"                 \
    "mov $14, %eax; syscall; 1:\n" /* rt_sigprocmask(SIG_SETMASK, &mask, &mask, 8) */
#define SIGNAL_ENTRY_CHOOSING(choose)                                                   \
    "mov %rsp, %rdi; call " choose "\n"                                                 \
    "mov (%rsp), %edi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx; mov 32(%rsp), %rcx\n"     \
    "mov 40(%rsp), %r8; mov 48(%rsp), %r11\n"                                           \
    "mov 24(%rsp), %rsp; .cfi_def_cfa_offset 8; jmp *%r11\n"
#else
#define SIGNAL_ENTRY_SAVING                                                             \
    "hint 34; mov x9, x0; mov x10, x1; mov x11, x2; mov x12, sp; mov x13, #-1\n"        \
    "sub sp, sp, #80; .cfi_def_cfa_offset 80\n"
#define SIGNAL_ENTRY_BLOCKING                                                           \
    "adrp x0, signal_entry_has_retired; ldr x0, [x0, :lo12:signal_entry_has_retired]\n" \
    "ldrb w0, [x0]; cbnz w0, 1f\n"                                                      \
    "str x13, [sp, #40]; mov x0, #2; add x1, sp, #40; mov x2, x1; mov x3, #8\n"         \
    "mov x8, #135; svc #0\n" /* rt_sigprocmask(SIG_SETMASK, &mask, &mask, 8) */         \
    "ldr x13, [sp, #40]; 1:\n"
#define SIGNAL_ENTRY_CHOOSING(choose)                                                   \
    "stp x9, x10, [sp]; stp x11, x12, [sp, #16]; str x13, [sp, #40]\n"                  \
    "stp x29, x30, [sp, #56]; .cfi_offset 29, -24; .cfi_offset 30, -16\n"               \
    "mov x0, sp; bl " choose "\n"                                                       \
    "ldp x0, x1, [sp]; ldp x2, x9, [sp, #16]; ldp x3, x4, [sp, #32]\n"                  \
    "ldr x16, [sp, #48]; ldp x29, x30, [sp, #56]; .cfi_restore 29; .cfi_restore 30\n"   \
    "mov sp, x9; .cfi_def_cfa_offset 0; br x16\n"
#endif
// clang-format on

/* The context in the kernel's frame at `call->sp`. NULL if the entry was called as a function, by a
 * handler that chains to it. */
ucontext_t *signal_frame_context(const struct handler_call *call);

uintptr_t interrupted_sp(const ucontext_t *context);

/* Where the kernel would let a frame end on the stack that `context` has interrupted. */
uintptr_t interrupted_stack_end(const ucontext_t *context);

/* Copies the kernel's frame to where the kernel would have put it below `new_end`, and points
 * `call` at the copy. False, with nothing changed, if that would reach down to `limit`. */
bool signal_frame_move(struct handler_call *call, uintptr_t new_end, uintptr_t limit);
