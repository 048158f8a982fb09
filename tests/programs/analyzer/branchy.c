/* A library with every kind of branch that its architecture has. It is read, and never run. */
#include <stdlib.h>

static inline __attribute__((always_inline)) long inlined(long n)
{
    while (n % 3)
        n += rand();
    return n;
}

__attribute__((noinline, visibility("hidden"))) long callee(long n)
{
    return n * rand() + 1;
}

long caller(long n, long (*function)(long))
{
    long sum = 0;
    for (long i = 0; i < n; i++)
        sum += callee(i) > 5 ? function(i) : inlined(sum);
    return function(sum);
}

void rare(void)
{
#if defined(__x86_64__)
    __asm__ volatile("1: syscall; sysenter; sysretq; int $0x80; int3; iretq; vmlaunch; loop 1b\n"
                     "jrcxz 1b; notrack jmp *%rax; repz ret; ret $8; xbegin 1b; xend");
#else
    __asm__ volatile("1: svc #0; brk #0; eret; cbz x0, 1b; tbnz x0, #1, 1b; br x16; blr x1");
#endif
}
