// Calls through assembly that realigns the stack as Intel's compiler does, with no unwind table.
// flags: -O2 -g
// stack: main > outer > realigned > hot_realign
#include <stdio.h>
#include <time.h>

void realigned(void);
__asm__(".text\n.globl realigned\n.type realigned, @function\nrealigned:\n"
        "push %rbx; mov %rsp, %rbx; and $-128, %rsp; sub $0x78, %rsp\n"
        "push %rbp; mov 8(%rbx), %rbp; mov %rbp, 8(%rsp); mov %rsp, %rbp\n"
        "sub $256, %rsp\n"
        "call hot_realign\n"
        "mov %rbp, %rsp; pop %rbp; mov %rbx, %rsp; pop %rbx; ret\n"
        ".size realigned, . - realigned\n");

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_realign(void)
{
    double end = cpu_seconds() + 0.3;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

// No frame pointer: its frame is found only if the walk recovers the true stack pointer.
__attribute__((noinline)) int outer(void)
{
    volatile int canary[9] = {7};
    realigned();
    return canary[0];
}

int main(void)
{
    puts(outer() == 7 ? "ok" : "the stack was damaged");
}
