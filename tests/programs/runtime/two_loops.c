/* `fast` writes `counter` 20 million times, and then `slow` 200,000 times with work in between.
 * With the argument "through-a-call", both do so by the same instruction. With "in-rounds" they
 * each do a tenth of that 40 times, and each turn of `fast` is shorter than a pause of the
 * watchpoint. With "pair-in-rounds", the fast loop writes a second variable too. With three
 * numbers, they make so many writes each, so many times. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

volatile long counter, slow_turns, fast_turns, work;

__attribute__((noipa)) void add_one(void)
{
    counter++;
}

/* So that the two loops do not differ in the accessing function's caller either. */
__attribute__((noipa)) void count_one(void)
{
    add_one();
    __asm__ volatile("");
}

__attribute__((noipa)) void fast(bool calls, long turns)
{
    for (long i = 0; i < turns; i++)
        if (calls)
            count_one();
        else
            counter++;
}

__attribute__((noipa)) void fast_pair(long turns)
{
    for (long i = 0; i < turns; i++) {
        counter++;
        fast_turns++;
    }
}

__attribute__((noipa)) void slow(bool calls, long turns)
{
    for (long i = 0; i < turns; i++) {
        if (calls)
            count_one();
        else
            counter++;
        slow_turns++;
        for (int j = 0; j < 600; j++)
            work++;
    }
}

int main(int count, char **arguments)
{
    if (count == 4) {
        for (long round = atol(arguments[3]); round; round--) {
            fast(false, atol(arguments[1]));
            slow(false, atol(arguments[2]));
        }
        return 0;
    }
    const bool calls = !strcmp(arguments[count - 1], "through-a-call");
    const bool has_pair = !strcmp(arguments[count - 1], "pair-in-rounds");
    const bool takes_turns = has_pair || !strcmp(arguments[count - 1], "in-rounds");
    for (int round = 0; round < (takes_turns ? 40 : 1); round++) {
        if (has_pair)
            fast_pair(round ? 2000000 : 20000000); /* the first shows its pace */
        else
            fast(calls, takes_turns ? 2000000 : 20000000);
        slow(calls, takes_turns ? 20000 : 200000);
    }
    return 0;
}
