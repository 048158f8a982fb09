// Diffuses heat along a rod, with the threads meeting after every step. It starts sixteen threads
// for each processor, and they wait for one another in a sched_yield loop.
// Kind: oversubscribed

#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 20000, STEPS = 9000 };

static int threads;
static double rods[2][CELLS + 2];
static atomic_int arrived, generation;

static void barrier_wait(void)
{
    int mine = atomic_load(&generation);
    if (atomic_fetch_add(&arrived, 1) == threads - 1) {
        atomic_store(&arrived, 0);
        atomic_fetch_add(&generation, 1);
        return;
    }
    while (atomic_load(&generation) == mine) // guilty
        sched_yield();                       // guilty
}

static void diffuse(const double *from, double *to, long first, long end)
{
    for (long i = first; i < end; i++)
        to[i] = from[i] + 0.25 * (from[i - 1] - 2 * from[i] + from[i + 1]);
}

static void *work_on_slice(void *arg)
{
    long id = (intptr_t)arg;
    long first = 1 + CELLS * id / threads, end = 1 + CELLS * (id + 1) / threads;
    for (int step = 0; step < STEPS; step++) {
        diffuse(rods[step % 2], rods[1 - step % 2], first, end);
        barrier_wait();
    }
    return NULL;
}

static void simulate(void)
{
    cpu_set_t allowed;
    threads = 16 * (sched_getaffinity(0, sizeof allowed, &allowed) ? 2 : CPU_COUNT(&allowed));
    pthread_t *ids = calloc(threads, sizeof *ids);
    for (intptr_t t = 0; t < threads; t++)
        if (!ids || pthread_create(&ids[t], NULL, work_on_slice, (void *)t) != 0)
            exit(1);
    for (int t = 0; t < threads; t++)
        pthread_join(ids[t], NULL);
    free(ids);
}

// A step takes microseconds, which is too little to be worth sharing out.
static void simulate_mended(void)
{
    for (int step = 0; step < STEPS; step++)
        diffuse(rods[step % 2], rods[1 - step % 2], 1, CELLS + 1);
}

int main(int argc, char **argv)
{
    int mended = argc > 1 && strcmp(argv[1], "mended") == 0;
    int repeats = mended ? 6 : 1;
    for (int r = 0; r < repeats; r++) {
        for (int i = 1; i <= CELLS; i++)
            rods[0][i] = 20 + i % 700;
        if (mended)
            simulate_mended();
        else
            simulate();
    }
    printf("the middle of the rod is at %.4f degrees\n", rods[STEPS % 2][CELLS / 2]);
    return 0;
}
