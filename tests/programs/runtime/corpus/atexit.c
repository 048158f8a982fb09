// Does all its work in an atexit handler, under a call to exit that ends main's code.
// flags: -O2 -g
// stack: main > at_end > hot_atexit
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_atexit(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

void at_end(void)
{
    hot_atexit(0.3);
    puts("ok");
    fflush(stdout);
}

int main(void)
{
    if (atexit(at_end))
        errx(1, "atexit failed");
    exit(0);
}
