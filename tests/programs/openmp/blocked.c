/* A team of three in which one thread at a time sleeps, and the others wait for it. */
#include <omp.h>
#include <unistd.h>

static volatile int naps;

static __attribute__((noinline)) void nap(int milliseconds)
{
    usleep(milliseconds * 1000);
    naps++;
}

static __attribute__((noinline)) void team(void)
{
#pragma omp parallel num_threads(3)
    {
        if (omp_get_thread_num() == 1)
            nap(400);
#pragma omp barrier
#pragma omp critical
        nap(100);
        if (omp_get_thread_num() == 2)
            nap(600);
    }
    naps++;
}

int main(void)
{
    team();
    nap(400);
    return 0;
}
