/* Constructs that a profiler must not disturb, each with a result that shows if it has. */
#include "spin.h"

#include <cstdio>
#include <omp.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace shapes
{
template <typename Function> FRAME void each(int count, Function function)
{
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < count; i++)
        function();
    KEEP_FRAME();
}

FRAME void in_template()
{
    spin(20);
    KEEP_FRAME();
}
} // namespace shapes

#define PRAGMA(text) _Pragma(#text)
#define SUM_WITH(...)                                  \
    do {                                               \
        static long parts[100];                        \
        PRAGMA(omp parallel for schedule(__VA_ARGS__)) \
        for (long i = 3; i < 100; i += 4)              \
            parts[i] += i;                             \
        long sum = 0;                                  \
        for (long part : parts)                        \
            sum += part;                               \
        printf(#__VA_ARGS__ " %ld\n", sum);            \
    } while (0)

static void schedules()
{
    SUM_WITH(static, 3);
    SUM_WITH(dynamic, 3);
    SUM_WITH(guided, 3);
    SUM_WITH(runtime);
    SUM_WITH(monotonic : dynamic, 3);
    SUM_WITH(monotonic : guided, 3);
    SUM_WITH(monotonic : runtime);
    SUM_WITH(nonmonotonic : runtime);
}

static void task_reduction()
{
    int sum = 0;
#pragma omp parallel num_threads(2) reduction(task, + : sum)
#pragma omp single
    for (int i = 1; i <= 10; i++) {
#pragma omp task in_reduction(+ : sum)
        sum += i;
    }
    printf("task reduction %d\n", sum);
}

static void cancellation()
{
    int passed = 0;
#pragma omp parallel num_threads(2)
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 0)
#pragma omp barrier
#pragma omp atomic
        passed++;
    }
    printf("passed a cancelled barrier %d\n", passed);
}

/* Deeper than regions are recorded. */
FRAME static int descend(int depth)
{
    int below = 0;
    if (!depth) {
        spin(20);
        return 0;
    }
#pragma omp parallel num_threads(1)
    below = descend(depth - 1);
    return below + 1;
}

static void teams()
{
    int count = 0;
#pragma omp teams num_teams(2) reduction(+ : count)
#pragma omp parallel num_threads(1) reduction(+ : count)
    count++;
    printf("teams %d\n", count);
}

FRAME void from_thread()
{
    shapes::each(2, shapes::in_template);
    KEEP_FRAME();
}

/* libgomp's threads do not survive a fork, so the child's region has one. */
FRAME void in_child()
{
#pragma omp parallel num_threads(1)
    {
        spin(40);
        KEEP_FRAME();
    }
    _exit(7);
}

int main()
{
    schedules();
    task_reduction();
    cancellation();
    printf("depth %d\n", descend(80));
    teams();
    for (int i = 0; i < 2; i++)
        std::thread(from_thread).join();
    int status;
    if (!fork())
        in_child();
    wait(&status);
    printf("child %d\n", WEXITSTATUS(status));
}
