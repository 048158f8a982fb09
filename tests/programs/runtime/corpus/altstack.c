// Computes inside a signal handler on a SIGSTKSZ alternate stack that has a guard page.
// flags: -O2 -g
// stack: main > trigger > on_signal > hot_altstack
#define _GNU_SOURCE
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile uintptr_t handler_frame;

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_altstack(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

void on_signal(int sig)
{
    hot_altstack(0.3);
    handler_frame = sig == SIGUSR1 ? (uintptr_t)__builtin_frame_address(0) : 0;
}

__attribute__((noinline)) void trigger(void)
{
    if (raise(SIGUSR1))
        err(1, "raise");
}

int main(void)
{
    size_t page = sysconf(_SC_PAGESIZE), size = SIGSTKSZ;
    char *guard = mmap(NULL, page + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (guard == MAP_FAILED || mprotect(guard + page, size, PROT_READ | PROT_WRITE))
        err(1, "mapping the stack");
    stack_t stack = {.ss_sp = guard + page, .ss_size = size}, now;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    if (sigaltstack(&stack, NULL) || sigaction(SIGUSR1, &action, NULL))
        err(1, "installing the handler");

    trigger();

    if (handler_frame - (uintptr_t)stack.ss_sp >= size)
        errx(1, "the handler ran on some other stack");
    if (sigaltstack(NULL, &now) || now.ss_sp != stack.ss_sp || now.ss_size != size)
        errx(1, "the alternate stack was replaced");
    puts("ok");
    fflush(stdout);
}
