# Blocks that faults leave early, and code that changes. The #> lines are the instructions that run
# and the signals that arrive, but for those with system calls' arguments, which are all `mov`.
    .intel_syntax noprefix
    .globl _start

    .macro handle signal
    mov edi, \signal
    mov esi, offset action
    mov edx, 0
    mov r10d, 8
    mov eax, 13
    syscall
    .endm

_start:
    handle 11
#> syscall
    handle 8
#> syscall
    mov r15d, offset 1f
    mov esi, offset action
    mov edi, 0
    inc ebx
#> inc ebx
    movsb                   # its read is undone too
    dec ebx
#> signal 11
#> jmp r15
1:  mov r15d, offset 2f
    neg ebx
#> neg ebx
    mov ecx, 0
    div ecx
    dec ebx
    push rax
#> signal 8
#> jmp r15

2:  mov edi, 0
    mov esi, 4096
    mov edx, 7
    mov r10d, 0x22
    mov r8, -1
    mov r9d, 0
    mov eax, 9
    syscall
#> syscall
    mov dword ptr [rax], 0xc3c3ff
    call rax
#> call rax
#> inc ebx
#> ret
    mov byte ptr [rax + 1], 0xcb
    call rax
#> call rax
#> dec ebx
#> ret

    not ebx
#> not ebx
    ud2                     # fatal
    dec ebx

handler:
    jmp r15

    .data
action: .quad handler, 0x44000000, handler, 0
