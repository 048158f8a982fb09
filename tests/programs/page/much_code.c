/* More machine code than a page takes: 60 functions of about 900 instructions, which each run for
 * 3 ms, and one of 30,000 with a loop in its middle that runs for 60 ms. */
#include <time.h>

#define KEEP __attribute__((noipa))
#define NOPS(count) __asm__ volatile(".rept " #count "\nnop\n.endr")

static volatile unsigned long sink;

#define PART(number)                   \
    KEEP void part##number(void)       \
    {                                  \
        for (int i = 0; i < 1000; i++) \
            NOPS(900);                 \
    }
#define RUN(number) run_for(part##number, 3);
#define TEN(X, tens) \
    X(tens##0)       \
    X(tens##1)       \
    X(tens##2) X(tens##3) X(tens##4) X(tens##5) X(tens##6) X(tens##7) X(tens##8) X(tens##9)
#define ALL(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4) TEN(X, 5) TEN(X, 6)

ALL(PART)

KEEP void huge(void)
{
    NOPS(15000);
    for (int i = 0; i < 1000000; i++)
        sink++;
    NOPS(15000);
}

KEEP static void run_for(void (*function)(void), long milliseconds)
{
    for (const clock_t end = clock() + milliseconds * CLOCKS_PER_SEC / 1000; clock() < end;)
        function();
}

int main(void)
{
    ALL(RUN)
    run_for(huge, 60);
    return 0;
}
