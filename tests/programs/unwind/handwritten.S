/* handwritten(callback) calls back from frames that have no unwind tables. */
    .text
    .globl handwritten
    .hidden handwritten
    .p2align 4
#if defined(__x86_64__)
handwritten:
    push %r12
    mov %rdi, %r12
    call intel_64
    call intel_128
    call borrows_frame_pointer
    pop %r12
    ret

/* The Intel compiler's realignment: the frame pointer leads to a copy of the return address, and
 * only rbx leads to the caller's stack pointer. */
.macro intel alignment
    .p2align 4
intel_\alignment:
    push %rbx
    mov %rsp, %rbx
    and $-\alignment, %rsp
    sub $\alignment - 8, %rsp
    push %rbp
    mov 8(%rbx), %rbp
    mov %rbp, 8(%rsp)
    mov %rsp, %rbp
    sub $256, %rsp
    call *%r12
    mov %rbp, %rsp
    pop %rbp
    mov %rbx, %rsp
    pop %rbx
    ret
.endm
    intel 64
    intel 128

    .p2align 4
borrows_frame_pointer:
    lea -40(%rsp), %rsp
    mov %rbp, 8(%rsp)
    mov %rbx, 24(%rsp)
    mov $-1, %rbp
    mov $2, %ebx
1:  pushfq
    push $0
    call *%r12
    pop %rax
    popfq
    dec %ebx
    jnz 1b
    mov 24(%rsp), %rbx
    mov 8(%rsp), %rbp
    lea 40(%rsp), %rsp
    ret
#else
handwritten:
    stp x20, x30, [sp, #-16]!
    mov x20, x0
    bl realigns
    bl borrows_frame_pointer
    ldp x20, x30, [sp], #16
    ret

    .p2align 4
realigns:
    stp x30, x19, [sp, #-16]!
    mov x19, sp
    sub x9, sp, #256
    and sp, x9, #-128
    blr x20
    mov sp, x19
    ldp x30, x19, [sp], #16
    ret

    .p2align 4
borrows_frame_pointer:
    sub sp, sp, #48
    str x29, [sp, #8]
    str x30, [sp, #32]
    mov x29, #-1
    blr x20
    ldr x30, [sp, #32]
    ldr x29, [sp, #8]
    add sp, sp, #48
    ret
#endif
    .section .note.GNU-stack, "", %progbits
