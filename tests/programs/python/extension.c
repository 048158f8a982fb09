/* Native code for Python to call through ctypes. Each function takes milliseconds of CPU time. */
#include <omp.h>
#include <stdlib.h>
#include <time.h>

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((noinline)) void crunch(int milliseconds)
{
    for (const long end = now() + milliseconds * 1000000L; now() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

void visit(void (*callback)(void))
{
    callback();
    __asm__ volatile(""); /* no tail call */
}

void in_team(int regions, int milliseconds)
{
    for (int i = 0; i < regions; i++) {
#pragma omp parallel num_threads(2)
        crunch(milliseconds);
    }
}

void visit_in_team(void (*callback)(void))
{
#pragma omp parallel num_threads(2)
    visit(callback);
}

void call_beside_team(void (*callback)(void))
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num())
        crunch(4);
    else
        callback();
}

static void linger(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
}

void exit_slowly(void)
{
    atexit(linger);
}
