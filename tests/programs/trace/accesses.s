# Instructions whose accesses Valgrind's IR does not state as the machine makes them. Each #> line is
# an access that the trace must have, in order, and it must have no other. Data is at 0x402000.
    .intel_syntax noprefix
    .globl _start
_start:
    mov esp, 0x402400
    mov ebx, 0x402000
    mov ecx, 5

    and dword ptr [rbx + 0x40], 0           # a read whose value is of no use
#> and R 402040 ffffffff
#> and W 402040 00000000
    mov eax, [rbx]
#> mov R 402000 00010203
    xor eax, eax
    bt rax, rcx
    btc rax, rcx
    lea rax, [rbx + 8]
    nop dword ptr [rbx]

    lock add [rbx + 0x40], ecx
#> add R 402040 00000000
#> add W 402040 05000000
    mov edx, 7
    xchg [rbx + 0x40], edx
#> xchg R 402040 05000000
#> xchg W 402040 07000000
    mov eax, 1
    lock cmpxchg [rbx + 0x40], ecx          # fails, and so writes the old value back
#> cmpxchg R 402040 07000000
#> cmpxchg W 402040 07000000
    lock cmpxchg [rbx + 0x40], ecx
#> cmpxchg R 402040 07000000
#> cmpxchg W 402040 05000000
    mov eax, 5
    xor edx, edx
    lock cmpxchg16b [rbx + 0x40]
#> cmpxchg16b R 402040 05000000000000000000000000000000
#> cmpxchg16b W 402040 00204000000000000500000000000000

    mov esi, 0x402002
    mov edi, 0x402052
    mov ecx, 2
    std
    rep movsw
#> movsw R 402002 0203
#> movsw W 402052 0203
#> movsw R 402000 0001
#> movsw W 402050 0001
    cld
    mov edi, ebx
    mov eax, 1
    mov ecx, 9
    repne scasb
#> scasb R 402000 00
#> scasb R 402001 01

    vmovdqu ymm0, [rbx]
#> vmovdqu R 402000 000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f
    movups [rbx + 0x51], xmm0
#> movups W 402051 000102030405060708090a0b0c0d0e0f
    vfmadd231pd xmm5, xmm5, [rbx]
#> vfmadd231pd R 402000 000102030405060708090a0b0c0d0e0f
    movdqa xmm1, [rbx + 0x20]
#> movdqa R 402020 ffffffff000000000000000000000080
    vpmaskmovd xmm2, xmm1, [rbx]
#> vpmaskmovd R 402000 00010203
#> vpmaskmovd R 40200c 0c0d0e0f
    vpmaskmovd [rbx + 0x70], xmm1, xmm0
#> vpmaskmovd W 402070 00010203
#> vpmaskmovd W 40207c 0c0d0e0f
    mov edi, 0x402080
    maskmovdqu xmm0, xmm1
#> maskmovdqu W 402080 00
#> maskmovdqu W 402081 01
#> maskmovdqu W 402082 02
#> maskmovdqu W 402083 03
#> maskmovdqu W 40208f 0f
    movdqa xmm3, [rbx + 0x30]
#> movdqa R 402030 07000000010000000200000003000000
    vpgatherdd xmm2, [rbx + xmm3 * 4], xmm1
#> vpgatherdd R 40201c 1c1d1e1f
#> vpgatherdd R 40200c 0c0d0e0f

    fld1
    fstp tbyte ptr [rbx + 0x90]
#> fstp W 402090 0000000000000080ff3f
    fld tbyte ptr [rbx + 0x90]
#> fld R 402090 0000000000000080ff3f
    push qword ptr [rbx]
#> push R 402000 0001020304050607
#> push W 4023f8 0001020304050607

    mov eax, 60
    xor edi, edi
    syscall

    .data
    .byte 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .byte 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
    .long -1, 0, 0, 0x80000000
    .long 7, 1, 2, 3
    .long -1
    .zero 0x400
