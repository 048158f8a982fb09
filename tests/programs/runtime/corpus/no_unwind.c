// Has no unwind tables, debug data or frame pointer: only its instructions show its callers.
// flags: -O2 -g0 -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables
// stack: main > outer > hot_no_unwind
#include <err.h>
#include <stdio.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_no_unwind(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

__attribute__((noinline)) int outer(void)
{
    volatile long words[32]; // none of these is a valid address
    for (int i = 0; i < 32; i++)
        words[i] = 8 * i + 1;
    hot_no_unwind(0.3);
    for (int i = 0; i < 32; i++)
        if (words[i] != 8 * i + 1)
            return 0;
    return 1;
}

int main(void)
{
    if (!outer())
        errx(1, "the stack was overwritten");
    puts("ok");
    fflush(stdout);
}
