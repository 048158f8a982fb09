/* Writes `counter` 200 million times with nothing between. */
volatile long counter;

__attribute__((noinline)) void count_up(void)
{
    for (long i = 0; i < 200000000; i++)
        counter += 3;
}

int main(void)
{
    count_up();
    return 0;
}
