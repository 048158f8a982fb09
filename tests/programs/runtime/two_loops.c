/* `fast` writes `counter` 20 million times, and then `slow` 200,000 times with work in between.
 * With the argument "through-a-call", both do so by the same instruction. */
#include <stdbool.h>
#include <string.h>

volatile long counter, work;

__attribute__((noinline)) void count_one(void)
{
    counter++;
}

__attribute__((noinline)) void fast(bool calls)
{
    for (long i = 0; i < 20000000; i++)
        if (calls)
            count_one();
        else
            counter++;
}

__attribute__((noinline)) void slow(bool calls)
{
    for (long i = 0; i < 200000; i++) {
        if (calls)
            count_one();
        else
            counter++;
        for (int j = 0; j < 600; j++)
            work++;
    }
}

int main(int count, char **arguments)
{
    const bool calls = !strcmp(arguments[count - 1], "through-a-call");
    fast(calls);
    slow(calls);
    return 0;
}
