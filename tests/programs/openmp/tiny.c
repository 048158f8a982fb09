/* Runs as many regions as its argument says, each of which does next to nothing, and prints the
 * seconds that they took. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    _Alignas(64) volatile long count;
} threads[2];

__attribute__((noinline)) static void tiny(void)
{
#pragma omp parallel num_threads(2)
    threads[omp_get_thread_num()].count++;
    __asm__ volatile("");
}

int main(int count, char **arguments)
{
    const long regions = count > 1 ? atol(arguments[1]) : 0;
    const double start = omp_get_wtime();
    for (long i = 0; i < regions; i++)
        tiny();
    printf("%f\n", omp_get_wtime() - start);
    return threads[0].count != regions || threads[1].count != regions;
}
