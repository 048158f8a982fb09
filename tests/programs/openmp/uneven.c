/* One thread has three times the other's work. */
#include "spin.h"

int main(void)
{
#pragma omp parallel for num_threads(2) schedule(static)
    for (int i = 0; i < 2; i++)
        spin(i ? 100 : 300);
    KEEP_FRAME();
    return 0;
}
