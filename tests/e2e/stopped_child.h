/* A child that ptrace has stopped. */
#pragma once

#include "common/unwind/registers.h"

#include <elf.h>
#include <err.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

/* How many bytes it could read. */
static inline size_t child_read(pid_t thread, uint64_t address, void *out, size_t size)
{
    const ssize_t count = process_vm_readv(thread, &(struct iovec){out, size}, 1,
                                           &(struct iovec){(void *)address, size}, 1, 0);
    return count < 0 ? 0 : (size_t)count;
}

static inline struct registers child_registers(pid_t thread)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){&r, sizeof r}))
        err(2, "cannot read registers");
#if defined(__x86_64__)
    return (struct registers){{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                               r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
                              UINT16_MAX,
                              r.rip};
#else
    struct registers registers = {.value[REGISTER_SP] = r.sp, .known = UINT32_MAX, .pc = r.pc};
    memcpy(registers.value, r.regs, sizeof r.regs);
    return registers;
#endif
}
