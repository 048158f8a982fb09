// Computes inside a signal handler that uses 2 KiB of stack, as the loader does to bind a function.
// Its alternate stack has room for that, but not for a second signal's frame as well.
// flags: -O2 -g
// stack: main > on_signal > hot_altstack
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

__attribute__((noinline)) void hot_altstack(void)
{
    volatile char locals[2048];
    while (clock() < 0.3 * CLOCKS_PER_SEC)
        for (unsigned i = 0; i < 200000; i++)
            locals[i % sizeof locals] = 0;
}

static volatile int handled;

void on_signal(int sig)
{
    hot_altstack();
    handled = sig;
}

int main(void)
{
    const size_t page = sysconf(_SC_PAGESIZE), frame = getauxval(AT_MINSIGSTKSZ);
    const size_t size = frame > 3072 ? 2 * frame + 1024 : 8192;
    char *guard = mmap(NULL, page + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (guard == MAP_FAILED || mprotect(guard + page, size, PROT_READ | PROT_WRITE))
        err(1, "mapping the stack");
    stack_t stack = {.ss_sp = guard + page, .ss_size = size}, now;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    clock(); // binds it, on the ordinary stack
    if (sigaltstack(&stack, NULL) || sigaction(SIGUSR1, &action, NULL) || raise(SIGUSR1))
        err(1, "running the handler");
    if (!handled || sigaltstack(NULL, &now) || now.ss_sp != stack.ss_sp || now.ss_size != size)
        errx(1, "the alternate stack was replaced");
    puts("ok");
}
