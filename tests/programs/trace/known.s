# known.txt is this program's trace. Its code is at 0x401000 and its data at 0x402000.
    .intel_syntax noprefix
    .globl _start
    .type _start, @function
_start:
    mov esp, offset stack
    mov ebx, 2
1:  call bump
    dec ebx
    jnz 1b
    mov esi, offset letters
    mov edi, offset copy
    mov ecx, 2
    rep movsb
    rep stosb               # of nothing
    mov r13, [copy]
    mov rax, r13
    test eax, eax
    jnz 2f
    ud2
2:  mov eax, 60
    xor edi, edi
    syscall
    .size _start, . - _start

    .type bump, @function
bump:
    add qword ptr [counter], 0x11
    ret
    .size bump, . - bump

    .data
    .type counter, @object
    .size counter, 8
counter: .quad 0x222d97
letters: .ascii "abcdefgh"
copy:    .quad 0
         .quad 0
stack:
