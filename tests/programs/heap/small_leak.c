/* Leaks 40 bytes in each of so many rounds of a thousand allocations. */
#include <stdlib.h>

static void *volatile block;

__attribute__((noipa)) static void leaky(void)
{
    block = malloc(40);
}

int main(int count, char **words)
{
    for (int round = 0; count == 2 && round < atoi(words[1]); round++) {
        leaky();
        for (int i = 0; i < 999; i++)
            free(block = malloc(1000));
    }
    return 0;
}
