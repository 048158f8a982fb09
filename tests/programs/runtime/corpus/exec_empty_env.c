// Computes, then executes itself with an empty environment and keeps running for a while.
// flags: -O2 -g
// stack: main > hot_exec_empty_env
#include <err.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

extern char **environ;

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_exec_empty_env(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        char *args[] = {argv[0], "again", NULL}, *empty[] = {NULL};
        hot_exec_empty_env(0.3);
        execve(argv[0], args, empty);
        err(1, "execve");
    }

    // Long enough for a timer that outlived the exec to fire.
    double end = cpu_seconds() + 0.05;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
    if (environ[0])
        errx(1, "the environment holds %s", environ[0]);
    puts("ok");
    fflush(stdout);
}
