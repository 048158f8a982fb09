// Sends itself SIGKILL: only samples that have already left the process survive.
// flags: -O2 -g
// stack: main > hot_self_kill
// exit: 137
#include <signal.h>
#include <stdio.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_self_kill(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

int main(void)
{
    hot_self_kill(0.3);
    puts("ok");
    fflush(stdout);
    raise(SIGKILL);
    return 1;
}
