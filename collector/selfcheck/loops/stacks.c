/* Loops whose stacks and shares are known. */
#include "collector/selfcheck/loops/loops.h"
#include "common/base/jitter.h"
#include "common/base/sys.h"

#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SPLIT_TIME = 500 * NS_PER_MS, BRIEF_TIME = 150 * NS_PER_MS, MOST_FRAMES = 64 };

NAMED void spin(uint64_t turns);
NAMED void heavy(uint64_t turns);
NAMED void light(uint64_t turns);
NAMED void innermost(void);
NAMED void in_handler(int number);
NAMED int in_callback(const void *a, const void *b);
NAMED void with_alloca(size_t size);
NAMED uint64_t tiny_leaf(uint64_t value);
NAMED uint64_t tiny_middle(uint64_t value);
NAMED void sled(void);

/* Keeps a call from becoming a jump, and a loop from being folded. */
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

void spin(uint64_t turns)
{
    for (uint64_t seed = 0; turns; turns--) {
        seed = mix64(seed + turns);
        KEEP(seed);
    }
}

void heavy(uint64_t turns)
{
    spin(3 * turns);
    KEEP(3);
}

void light(uint64_t turns)
{
    spin(turns);
    KEEP(1);
}

void run_split(void)
{
    for (uint64_t seed = 0; cpu_time() < SPLIT_TIME;) {
        const uint64_t turns = 10000 + jitter_next(&seed) % 10000;
        heavy(turns);
        light(turns);
    }
}

static int (*backtrace_by_libunwind)(void **frames, int room);
static void *frames[MOST_FRAMES];
static int depth;

void innermost(void)
{
    depth = backtrace_by_libunwind ? backtrace_by_libunwind(frames, MOST_FRAMES) : 0;
    for (const uint64_t end = cpu_time() + BRIEF_TIME; cpu_time() < end;)
        spin(100000);
}

void in_handler(int number)
{
    innermost();
    KEEP(number);
}

int in_callback(const void *a, const void *b)
{
    kill(getpid(), SIGUSR1);
    return *(const int *)a - *(const int *)b;
}

void with_alloca(size_t size)
{
    int *numbers = alloca(size);
    numbers[0] = numbers[1] = 0;
    qsort(numbers, 2, sizeof *numbers, in_callback);
}

/* Prints libunwind's frames from the outermost: by name if they are ours, and else as "". */
void run_frames(void)
{
    void *library = dlopen(LIBUNWIND_SONAME, RTLD_LAZY);
    sigset_t none;
    Dl_info ours = {0}, frame;
    backtrace_by_libunwind = library ? dlsym(library, "unw_backtrace") : NULL;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGUSR1, in_handler);
    with_alloca((size_t)getpagesize());
    dladdr(&depth, &ours);
    printf("\"frames\": [");
    for (int i = depth; i--;) {
        const bool is_ours = dladdr((char *)frames[i] - 1, &frame) &&
                             frame.dli_fbase == ours.dli_fbase && frame.dli_sname;
        printf("\"%s\"%s", is_ours ? frame.dli_sname : "", i ? ", " : "");
    }
    printf("], ");
}

uint64_t tiny_leaf(uint64_t value)
{
    KEEP(value);
    return value * 3;
}

uint64_t tiny_middle(uint64_t value)
{
    return tiny_leaf(value) + tiny_leaf(value + 1);
}

void run_calls(void)
{
    while (cpu_time() < BRIEF_TIME)
        for (uint64_t i = 0; i < 100000; i++)
            KEEP(tiny_middle(i));
}

void sled(void)
{
    __asm__ volatile(".rept 4096\n nop\n .endr");
}

void run_sled(void)
{
    while (cpu_time() < BRIEF_TIME)
        for (int i = 0; i < 200; i++)
            sled();
}
