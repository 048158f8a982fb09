// Does all its work in a constructor, before main starts.
// flags: -O2 -g
// stack: before_main > hot_constructor
#include <err.h>
#include <stdio.h>
#include <time.h>

static volatile int runs;

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_constructor(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

__attribute__((constructor)) void before_main(void)
{
    hot_constructor(0.3);
    runs++;
}

int main(void)
{
    if (runs != 1)
        errx(1, "the constructor ran %d times", runs);
    puts("ok");
    fflush(stdout);
}
