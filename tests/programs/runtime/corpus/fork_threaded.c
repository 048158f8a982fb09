// Forks 30 times while another thread allocates; the last child does the computing.
// flags: -O2 -g -pthread
// stack: main > in_child > hot_fork_threaded
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CHILDREN = 30 };
static atomic_int stop;

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_fork_threaded(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

static void *allocate(void *arg)
{
    while (!stop) {
        void *volatile block = malloc(5000);
        free(block);
    }
    return arg;
}

__attribute__((noinline)) void in_child(int number)
{
    if (number < CHILDREN)
        _exit(number);
    hot_fork_threaded(0.3);
    exit(number);
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, allocate, NULL))
        errx(1, "pthread_create failed");
    for (int number = 1; number <= CHILDREN; number++) {
        int status;
        pid_t child = fork();
        if (child == 0)
            in_child(number);
        stop = number == CHILDREN;
        if (child < 0 || waitpid(child, &status, 0) != child)
            err(1, "child %d", number);
        if (!WIFEXITED(status) || WEXITSTATUS(status) != number)
            errx(1, "child %d ended with status %#x", number, status);
    }
    pthread_join(thread, NULL);
    puts("ok");
    fflush(stdout);
}
