/* Writes `counter` 600 million times with nothing between, `tenth` a tenth as often, and `seldom`
 * 3000 times. With an argument, threads write `counter` 10,000 times each for 5 s, and it prints
 * how many there were. */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

volatile long counter, tenth, seldom;

__attribute__((noinline)) void count_up(void)
{
    for (long i = 0; i < 600000000; i++) {
        counter += 3;
        if (i % 10 == 0)
            tenth = i;
        if (i % 200000 == 0)
            seldom = i;
    }
}

static void *count_briefly(void *unused)
{
    for (int i = 0; i < 10000; i++)
        counter = i;
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t thread;
    int made = 0;
    for (; count > 1 && clock() < 5 * CLOCKS_PER_SEC; made++)
        if (pthread_create(&thread, NULL, count_briefly, NULL) || pthread_join(thread, NULL))
            return 1;
    if (count == 1)
        count_up();
    else
        printf("%d\n", made);
    return 0;
}
