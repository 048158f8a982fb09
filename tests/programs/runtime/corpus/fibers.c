// Switches among four makecontext fibers, each on a small heap-allocated stack.
// flags: -O2 -g
// stack: fiber_main > hot_fibers
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>

enum { FIBERS = 4, STACK_SIZE = 32 * 1024 };
static ucontext_t scheduler, fibers[FIBERS];
static int stop, turns[FIBERS], finished;

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_fibers(int id)
{
    while (!stop) {
        for (volatile int i = 0; i < 10000; i++) {
        }
        turns[id]++;
        swapcontext(&fibers[id], &scheduler);
    }
}

void fiber_main(int id)
{
    hot_fibers(id);
    finished += turns[id] == turns[0];
}

static void create(int id)
{
    void *stack = malloc(STACK_SIZE);
    if (!stack || getcontext(&fibers[id]))
        err(1, "creating a fiber");
    fibers[id].uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    fibers[id].uc_link = &scheduler;
    makecontext(&fibers[id], (void (*)(void))fiber_main, 1, id);
}

int main(void)
{
    for (int id = 0; id < FIBERS; id++)
        create(id);
    double end = cpu_seconds() + 0.3;
    for (int round = 1; !stop; round++) {
        stop = round % 16 == 0 && cpu_seconds() >= end;
        for (int id = 0; id < FIBERS; id++)
            if (swapcontext(&scheduler, &fibers[id]))
                err(1, "swapcontext");
    }
    if (finished != FIBERS)
        errx(1, "%d fibers finished in step", finished);
    puts("ok");
    fflush(stdout);
}
