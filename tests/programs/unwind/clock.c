/* Spends its time in the vDSO. */
#include <time.h>

int main(void)
{
    struct timespec now;
    for (int i = 0; i < 200000; i++)
        if (clock_gettime(CLOCK_MONOTONIC, &now))
            return 1;
    return 0;
}
