/* Writes `counter` 200 million times with nothing between, `tenth` a tenth as often, and `seldom`
 * 1000 times. */
volatile long counter, tenth, seldom;

__attribute__((noinline)) void count_up(void)
{
    for (long i = 0; i < 200000000; i++) {
        counter += 3;
        if (i % 10 == 0)
            tenth = i;
        if (i % 200000 == 0)
            seldom = i;
    }
}

int main(void)
{
    count_up();
    return 0;
}
