/* Threads, a signal, longjmp, a child, and memory that the kernel changes. With an argument, it
 * only makes that many writes that cannot be guessed. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

volatile uint64_t total, noise, sink;
static jmp_buf escape;

KEPT static void leaf(void)
{
    __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED);
}

KEPT static void leap(void)
{
    longjmp(escape, 1);
}

KEPT static void outer(void)
{
    leaf();
    sink = (uint64_t)getppid();
    leap();
    sink = 0;
}

KEPT static void afterwards(void)
{
    leaf();
    sink = 0;
}

KEPT static void *worker(void *count)
{
    for (uintptr_t i = 0; i < (uintptr_t)count; i++)
        leaf();
    return NULL;
}

static void handler(int number, siginfo_t *info, void *context)
{
    sink = (uint64_t)(number + info->si_signo + (context != NULL));
}

KEPT static void soil_stack(void)
{
    volatile char room[8192];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0x55;
}

static void let_kernel_write(void)
{
    enum { SIZE = 4096, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };
    volatile char *page = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, PRIVATE, -1, 0);
    page[0] = 1;
    madvise((void *)page, SIZE, MADV_DONTNEED);
    page[0] += 2;
    mmap((void *)page, SIZE, PROT_READ | PROT_WRITE, PRIVATE | MAP_FIXED, -1, 0);
    page[0] += 3;
    sink = getcwd((char *)page, SIZE) ? (uint64_t)page[0] : 0;
#ifdef __x86_64__
    static _Alignas(64) char state[1024];
    for (size_t i = 0; i < 512; i++)
        ((volatile char *)state)[i] = 0x77;
    __asm__ volatile("fxsave %0; fxrstor %0" : "+m"(state));
#endif
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
    soil_stack();
    raise(SIGUSR1);
}

int main(int count, char *words[])
{
    if (count > 1) {
        for (long i = atol(words[1]); i--;)
            noise = noise * 6364136223846793005 + 1442695040888963407;
        return puts("done") < 0;
    }
    if (!setjmp(escape))
        outer();
    afterwards();
    let_kernel_write();
    pthread_t threads[2];
    for (uintptr_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, worker, (void *)(100 * (i + 1)));
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (fork() == 0) {
        worker((void *)7);
        _exit(0);
    }
    return wait(NULL) < 0;
}
