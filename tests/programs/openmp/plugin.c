/* Counts how often a loop's body runs, which is wrong if two runtimes get mixed up. */
#include "spin.h"

int count_iterations(int milliseconds)
{
    int count = 0;
#pragma omp parallel for num_threads(2) reduction(+ : count)
    for (int i = 0; i < 4; i++) {
        spin(milliseconds);
        count++;
    }
    return count;
}
