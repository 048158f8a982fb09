/* The native half of Parallel. */
#include <stdlib.h>
#include <time.h>

static __attribute__((noinline)) void work_in_region(void)
{
    free(*(void *volatile *)&(void *){malloc(12345)});
    for (struct timespec used = {0}; !used.tv_sec && used.tv_nsec < 400000000;) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

static __attribute__((noinline)) void nest(int levels)
{
#pragma omp parallel num_threads(1)
    {
        if (levels > 1)
            nest(levels - 1);
        else
            free(*(void *volatile *)&(void *){malloc(54321)});
        __asm__ volatile("");
    }
    __asm__ volatile("");
}

void Java_Parallel_inRegion(void)
{
    nest(3);
#pragma omp parallel num_threads(2)
    {
        work_in_region();
        __asm__ volatile("");
    }
    __asm__ volatile("");
}
