/* Writes `often` as many times as its argument says, and `rarely` once in 50,000 of those. */
#include <stdlib.h>

volatile long often, rarely;

int main(int count, char **arguments)
{
    for (long i = 0, end = atol(arguments[count - 1]); i < end; i++) {
        often++;
        if (i % 50000 == 0)
            rarely++;
    }
    return 0;
}
