/* Threads that spend their lives in known ways, all on one CPU.
 *
 *     lifetimes parts|linger|convoy|team
 *
 * With `parts`, it prints what each thread measured of itself as JSON, in seconds. Its life is no
 * shorter than `inner`, from its first statement to its last, and no longer than `outer`, from
 * before its creation until after its join. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct plan {
    const char *name;
    double work, sleep;
    double inner, outer, cpu, in_sleep;
    pthread_t handle;
};

static double clock_now(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void work(double seconds)
{
    for (double end = clock_now(CLOCK_THREAD_CPUTIME_ID) + seconds;
         clock_now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static void *live(void *argument)
{
    struct plan *plan = argument;
    const double start = clock_now(CLOCK_MONOTONIC);
    pthread_setname_np(pthread_self(), plan->name);
    work(plan->work / 2);
    plan->in_sleep = -clock_now(CLOCK_MONOTONIC);
    if (plan->sleep)
        usleep((useconds_t)(plan->sleep * 1e6));
    plan->in_sleep += clock_now(CLOCK_MONOTONIC);
    work(plan->work / 2);
    plan->cpu = clock_now(CLOCK_THREAD_CPUTIME_ID);
    plan->inner = clock_now(CLOCK_MONOTONIC) - start;
    return NULL;
}

/* What a hypervisor has taken from all CPUs, rounded down. */
static double stolen(void)
{
    double ticks = 0;
    FILE *file = fopen("/proc/stat", "r");
    if (!file || fscanf(file, "cpu %*f %*f %*f %*f %*f %*f %*f %lf", &ticks) != 1)
        abort();
    fclose(file);
    return ticks / (double)sysconf(_SC_CLK_TCK);
}

static void parts(void)
{
    struct plan plans[] = {{"worker", 0.2, 0}, {"mixed", 0.1, 0.2}, {"sleeper", 0, 0.5}};
    const double stolen_before = stolen();
    for (int i = 0; i < 3; i++) {
        plans[i].outer = -clock_now(CLOCK_MONOTONIC);
        pthread_create(&plans[i].handle, NULL, live, &plans[i]);
    }
    for (int i = 0; i < 3; i++) {
        struct plan *plan = &plans[i];
        pthread_join(plan->handle, NULL);
        printf("{\"name\": \"%s\", \"sleep\": %f, \"inner\": %f, \"outer\": %f, \"cpu\": %f, "
               "\"in_sleep\": %f, \"stolen\": %f}\n",
               plan->name, plan->sleep, plan->inner, plan->outer + clock_now(CLOCK_MONOTONIC),
               plan->cpu, plan->in_sleep, stolen() - stolen_before + 0.01);
    }
}

static pthread_barrier_t has_worked;

static void *work_then_hang(void *unused)
{
    work(0.1);
    pthread_barrier_wait(&has_worked);
    for (;;)
        pause();
    return unused;
}

/* A thread works for 0.1 s and is then blocked for 0.3 s or more, until the process ends: by
 * returning, by an exec of `next`, or by the signal of that number. */
static void linger(char **next)
{
    pthread_t thread;
    pthread_barrier_init(&has_worked, NULL, 2);
    pthread_create(&thread, NULL, work_then_hang, NULL);
    pthread_barrier_wait(&has_worked);
    usleep(300000);
    if (*next && atoi(*next))
        kill(getpid(), atoi(*next));
    else if (*next)
        execvp(*next, next);
}

/* Takes turns with the others, so that one of them is always running. */
static void *take_turns(void *number)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t turns[8];
    static long turn;
    pthread_mutex_lock(&mutex);
    for (int round = 0; round < 5; round++) {
        while (turn != (long)number)
            pthread_cond_wait(&turns[(long)number], &mutex);
        work(0.005);
        turn = (turn + 1) % 8;
        pthread_cond_signal(&turns[turn]);
    }
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static void *work_if_first(void *number)
{
    if (!number)
        work(0.2);
    pthread_barrier_wait(&has_worked);
    return NULL;
}

static void run_eight(void *(*routine)(void *))
{
    pthread_t threads[8];
    pthread_barrier_init(&has_worked, NULL, 8);
    for (long i = 0; i < 8; i++)
        pthread_create(&threads[i], NULL, routine, (void *)i);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
}

int main(int count, char **arguments)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    if (count < 2 || sched_setaffinity(0, sizeof one, &one))
        return 2;
    if (strcmp(arguments[1], "parts") == 0)
        parts();
    else if (strcmp(arguments[1], "linger") == 0)
        linger(arguments + 2);
    else
        run_eight(strcmp(arguments[1], "convoy") == 0 ? take_turns : work_if_first);
    return 0;
}
