/* rounds COUNT: in each round, three functions do fixed amounts of work. */
#include <stdint.h>
#include <stdlib.h>

static volatile uint64_t sink = 3;
static uint32_t table[1 << 14];

static __attribute__((noinline)) void multiply(void)
{
    uint64_t value = sink;
    for (int i = 0; i < 200000; i++)
        value = value * value + 1;
    sink = value;
}

static __attribute__((noinline)) void divide(void)
{
    uint64_t value = sink | 1;
    for (int i = 0; i < 30000; i++)
        value = (UINT64_MAX / value) | 1;
    sink = value;
}

static __attribute__((noinline)) void look_up(void)
{
    uint32_t at = 0;
    for (uint32_t i = 0; i < 50000; i++)
        at = (table[at] += i) % (sizeof table / sizeof *table);
    sink = at;
}

int main(int argc, char **argv)
{
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0; round--) {
        multiply();
        divide();
        look_up();
    }
    return 0;
}
