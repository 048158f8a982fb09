// Computes at the bottom of a recursion 5000 calls deep.
// flags: -O2 -g
// stack: main > descend > descend > hot_deep_recursion
#include <err.h>
#include <stdio.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_deep_recursion(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

__attribute__((noinline)) long descend(int depth)
{
    volatile int mine = depth; // read after the call, so every frame stays
    if (depth == 0) {
        hot_deep_recursion(0.3);
        return mine;
    }
    long below = descend(depth - 1);
    return below + mine;
}

int main(void)
{
    long sum = descend(5000);
    if (sum != 5000L * 5001 / 2)
        errx(1, "the frames add up to %ld", sum);
    puts("ok");
    fflush(stdout);
}
