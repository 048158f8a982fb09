/* A jump table whose cases fall into each other, and a cold path that jumps back. */
#include <stdio.h>
#include <time.h>

static volatile long sink;

static __attribute__((cold, noinline)) void complain(void)
{
    puts("odd");
}

__attribute__((noinline)) void dispatch(unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        switch (sink & 7) {
        case 0:
            sink += 3;
            /* fall through */
        case 1:
            sink ^= i;
            /* fall through */
        case 2:
            sink *= 5;
            /* fall through */
        case 3:
            sink -= 7;
            /* fall through */
        case 4:
            sink >>= 1;
            /* fall through */
        case 5:
            sink += i;
            /* fall through */
        default:
            if (sink == -12345)
                complain();
            sink++;
        }
    }
}

int main(void)
{
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        dispatch(100000);
    return 0;
}
