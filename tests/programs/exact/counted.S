/* Each function's comment has what one call of it costs: instructions, bytes read, bytes written.
 * A call writes 8 bytes and a return reads 8. */
#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name
    .intel_syntax noprefix
    .text

FUNCTION(_start)                    /* 1 + 3 * 1000 + 7 + 3, 0, 8 * 1007 */
    mov ebx, 1000
1:  call plain
    dec ebx
    jnz 1b
    call unused
    call atomic
    call strings
    call masked
    call first
    call large
    call faulting
    mov eax, 60
    xor edi, edi
    syscall
END(_start)

FUNCTION(plain)                     /* 5, 8 + 4 + 16 + 8, 4 + 1 */
    mov rax, [rip + cells]
    add [rip + cells], eax
    mov [rip + cells], al
    movaps xmm0, [rip + cells]
    ret
END(plain)

FUNCTION(unused)                    /* 5, 8 + 8 + 8, 8: loads count though nothing needs them */
    mov rax, [rip + cells]
    xor eax, eax
    and qword ptr [rip + cells], 0
    bts rax, rbx
    ret
END(unused)

FUNCTION(atomic)                    /* 5, 4 + 8 + 2 + 16 + 8, 4 + 8 + 2 + 16 */
    lock add dword ptr [rip + cells], 1
    lock cmpxchg [rip + cells], rcx
    xchg [rip + cells], ax
    lock cmpxchg16b [rip + cells]
    ret
END(atomic)

FUNCTION(strings)                   /* 3 + 11 + 1, 10 + 8, 10: the last test counts as one */
    lea rsi, [rip + cells]
    lea rdi, [rip + cells + 32]
    mov ecx, 10
    rep movsb
    ret
END(strings)

FUNCTION(masked)                    /* 6, 8, 3 + 10 */
    mov eax, 0x80008080
    movd xmm1, eax
    maskmovdqu xmm0, xmm1
    fldz
    fstp tbyte ptr [rip + cells]
    ret
END(masked)

FUNCTION(first)                     /* 2, 0, 0: a conditional tail call */
    xor eax, eax
    jz second
    ud2
END(first)

FUNCTION(second)                    /* 2, 0, 0: an indirect one */
    lea rax, [rip + third]
    jmp rax
END(second)

FUNCTION(third)                     /* 1, 8, 0 */
    ret
END(third)

FUNCTION(large)                     /* 4, 0, 0: a switch into its cold part, which is no call */
    sub rsp, 100000
    jmp 1f
1:  lea rax, [rip + large.cold]
    jmp rax
END(large)

FUNCTION(large.cold)                /* 2, 8, 0 */
    add rsp, 100000
    ret
END(large.cold)

FUNCTION(faulting)                  /* 6 + 1 + 1, 8, 4: the fault and what it skips do not count */
    mov eax, 13                     /* rt_sigaction(SIGSEGV, &action, NULL, 8) */
    mov edi, 11
    lea rsi, [rip + action]
    xor edx, edx
    mov r10d, 8
    syscall
    mov [rip + cells], eax
    mov [0], eax
    mov [rip + cells], eax
    nop
.Lmended:
    ret
END(faulting)

FUNCTION(handler)                   /* 3, 8, 8 */
    lea rax, [rip + .Lmended]
    mov [rdx + 168], rax            /* the context's rip */
    ret
END(handler)

FUNCTION(restorer)                  /* 2, 0, 0 */
    mov eax, 15
    syscall
END(restorer)

    .data
    .balign 16
cells: .zero 64
action: .quad handler, 0x04000004, restorer, 0 /* SA_RESTORER | SA_SIGINFO */
    .section .note.GNU-stack, "", @progbits
