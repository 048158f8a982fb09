/* Three functions do work in the ratio 1:2:5, two of them through recursion. They take turns, so
 * that a change in the machine's speed falls on all alike. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline, noclone))

enum { UNIT = 400000 };

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void spin(unsigned long units)
{
    unsigned long value = sink;
    for (unsigned long i = 0; i < units * UNIT; i++) /* the loop */
        value = value * value + i;
    sink = value;
}

KEEP void one(void)
{
    spin(1); /* the call in one */
}

KEEP void two(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        two(depth - 1);
    else
        spin(2);
    sink++;
}

KEEP void five(int depth);

KEEP void bounce(int depth) // NOLINT(misc-no-recursion)
{
    five(depth - 1);
    sink++;
}

KEEP void five(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        bounce(depth);
    else
        spin(5);
    sink++;
}

int main(int count, char *arguments[])
{
    for (long round = count > 1 ? strtol(arguments[1], NULL, 10) : 200; round > 0; round--) {
        one();
        two(3);
        five(2); /* the call in main */
    }
    puts("done");
    return 0;
}
