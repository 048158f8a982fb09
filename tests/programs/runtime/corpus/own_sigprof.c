// Runs its own 50 Hz ITIMER_PROF timer and counts the SIGPROF signals that arrive.
// flags: -O2 -g
// stack: main > hot_own_sigprof
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

static volatile sig_atomic_t ticks;

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_own_sigprof(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

static void on_tick(int sig)
{
    ticks += sig == SIGPROF;
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    struct itimerval on = {{0, 20000}, {0, 20000}}, off = {{0, 0}, {0, 0}}, old;
    if (sigaction(SIGPROF, &action, NULL) || setitimer(ITIMER_PROF, &on, NULL))
        err(1, "starting the timer");
    hot_own_sigprof(0.28);
    if (setitimer(ITIMER_PROF, &off, &old))
        err(1, "stopping the timer");
    int counted = ticks;
    hot_own_sigprof(0.02);

    if (counted < 5 || counted > 28)
        errx(1, "%d ticks, expected about 14", counted);
    if (ticks != counted)
        errx(1, "ticks arrived after the timer was stopped");
    if (old.it_interval.tv_usec != 20000)
        errx(1, "the timer's interval was changed");
    if (sigaction(SIGPROF, NULL, &action) || action.sa_handler != on_tick)
        errx(1, "the handler was replaced");
    puts("ok");
    fflush(stdout);
}
