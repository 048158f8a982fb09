// Does nothing awkward: the control against which the other cases are read.
// flags: -O2 -g
// stack: main > outer > hot_baseline
#include <stdio.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_baseline(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

__attribute__((noinline)) void outer(void)
{
    hot_baseline(0.3);
    __asm__ volatile(""); // not a tail call
}

int main(void)
{
    outer();
    puts("ok");
    fflush(stdout);
}
