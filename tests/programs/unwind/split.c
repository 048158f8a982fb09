/* split ROUNDS: `heavy` runs three times the instructions of `light`, two calls below main. */
#include <stdlib.h>

#define SPIN(name, share)                         \
    __attribute__((noipa)) void name(long rounds) \
    {                                             \
        for (long i = 0; i < (share)*rounds; i++) \
            __asm__ volatile("nop");              \
    }
SPIN(heavy, 3)
SPIN(light, 1)

__attribute__((noipa)) int work(long rounds)
{
    heavy(rounds);
    light(rounds);
    return 0;
}

int main(int argc, char **argv)
{
    return argc != 2 || work(atol(argv[1]));
}
