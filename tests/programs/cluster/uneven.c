/* uneven MS: each rank spends MS milliseconds of CPU time in even(), and as much in uneven(), but
 * for rank 2, which spends five times that. With -DWITH_MPI the rank is MPI's own word; without, it
 * is the second argument. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* A macro, since reports would show an inlined function by its own name. */
#define SPEND(ms)                                             \
    for (const double end = now_ms() + (ms); now_ms() < end;) \
        for (volatile int i = 0; i < 200000; i++)

__attribute__((noinline)) void even(double ms)
{
    SPEND(ms) continue;
}

__attribute__((noinline)) void uneven(double ms, int rank)
{
    SPEND(rank == 2 ? 5 * ms : ms) continue;
}

int main(int count, char **arguments)
{
    int rank = count > 2 ? atoi(arguments[2]) : 0;
#ifdef WITH_MPI
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    even(atof(arguments[1]));
    uneven(atof(arguments[1]), rank);
#ifdef WITH_MPI
    int sum = 0;
    MPI_Reduce(&rank, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("the ranks add up to %d\n", sum);
    MPI_Finalize();
#endif
    return 0;
}
