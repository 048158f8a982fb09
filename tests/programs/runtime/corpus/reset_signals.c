// Resets every signal to its default action and unblocks them all, as daemons do at start.
// flags: -O2 -g
// stack: main > hot_reset_signals
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_reset_signals(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

int main(void)
{
    sigset_t none;
    sigemptyset(&none);
    for (int sig = 1; sig < NSIG; sig++)
        signal(sig, SIG_DFL); // fails harmlessly for signals that cannot be set
    sigprocmask(SIG_SETMASK, &none, NULL);

    hot_reset_signals(0.3);

    for (int sig = 1; sig < NSIG; sig++) {
        struct sigaction now;
        if (sigaction(sig, NULL, &now) == 0 && now.sa_handler != SIG_DFL)
            errx(1, "signal %d does not have its default action", sig);
    }
    puts("ok");
    fflush(stdout);
}
