/* Built twice, with different amounts of CPU time in `changing`. */
#include "../runtime/burn.h"

static inline __attribute__((always_inline)) void spend(long milliseconds)
{
    for (const long end = thread_ms() + milliseconds; thread_ms() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

__attribute__((noinline)) void changing(void)
{
    spend(CHANGING_MS);
}

__attribute__((noinline)) void steady(void)
{
    spend(400);
}

int main(void)
{
    changing();
    steady();
    return 0;
}
