/* Built twice, once with -DIS_LEFT, for two static functions of one name. Both spend their time
 * calling into libc. */
#include <ctype.h>
#include <time.h>

void left(void);

static __attribute__((noinline)) int helper(void)
{
    int sum = 0;
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (int i = 0; i < 100000; i++)
            sum += (isascii)(i);
    return sum;
}

#ifdef IS_LEFT
void left(void)
{
    *(volatile int *)&(int){0} = helper();
}
#else
int main(void)
{
    left();
    return helper() < 0;
}
#endif
