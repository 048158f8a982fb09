/* Programs to sample from outside. The first argument names a case. Those that are attached to say
 * "ready", and then wait for a line on standard input before each step. */
#include "../runtime/burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_TAIL_CALL __asm__ volatile("")

DEFINE_BURNER(in_main)
DEFINE_BURNER(in_old_thread)
DEFINE_BURNER(in_new_thread)
DEFINE_BURNER(in_child)
DEFINE_BURNER(in_handler)
DEFINE_BURNER(at_the_bottom)
DEFINE_BURNER(before_toggle)
DEFINE_BURNER(after_toggle)

__attribute__((noinline)) void in_kernel(void)
{
    static char buffer[1 << 20];
    const int fd = open("/dev/zero", O_RDONLY);
    for (const long end = thread_ms() + BURN_MS; thread_ms() < end;)
        CHECK(read(fd, buffer, sizeof buffer) > 0);
    close(fd);
}

static double cpu_seconds(void)
{
    double sum = 0;
    for (int i = 0; i < 2; i++) {
        struct rusage usage;
        getrusage(i ? RUSAGE_CHILDREN : RUSAGE_SELF, &usage);
        sum += (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
               (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    }
    return sum;
}

static void say_ready(void)
{
    puts("ready");
    fflush(stdout);
}

static void await_line(void)
{
    for (int letter; (letter = getchar()) != '\n';)
        CHECK(letter != EOF);
}

static pthread_barrier_t gate;

static void *run_old_thread(void *unused)
{
    pthread_barrier_wait(&gate);
    in_old_thread();
    return unused;
}

static void *run_new_thread(void *unused)
{
    in_new_thread();
    return unused;
}

static void on_signal(int number)
{
    in_handler();
    CHECK(number == SIGUSR2);
}

/* Prints the CPU time that it used after the pause, by the kernel's account. */
static void work_everywhere(int pauses)
{
    pthread_t threads[3];
    pthread_barrier_init(&gate, NULL, 3);
    pthread_create(&threads[0], NULL, run_old_thread, NULL);
    pthread_create(&threads[1], NULL, run_old_thread, NULL);
    if (pauses) {
        say_ready();
        await_line();
    }
    const double before = cpu_seconds();
    pthread_barrier_wait(&gate);
    pthread_create(&threads[2], NULL, run_new_thread, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    in_main();
    in_kernel();
    signal(SIGUSR2, on_signal);
    raise(SIGUSR2);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    wait(NULL);
    printf("%f\n", cpu_seconds() - before);
}

static void at_once(void)
{
    work_everywhere(0);
}

static void when_told(void)
{
    work_everywhere(1);
}

__attribute__((noinline)) void descend(int levels)
{
    volatile char frame[1000];
    frame[0] = 0;
    if (levels)
        descend(levels - 1);
    else {
        at_the_bottom();
        await_line(); /* so that collect finds these frames, however late it comes */
    }
    frame[1] = frame[0];
}

static void deep(void)
{
    descend(300);
    NO_TAIL_CALL;
}

static void steps(void)
{
    say_ready();
    await_line();
    before_toggle();
    say_ready();
    await_line();
    after_toggle();
    NO_TAIL_CALL;
}

enum { CROWD = 300, CROWD_WORK_NS = 2000000 };

static long thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* One at a time, so as to leave collect a processor. */
static void *join_crowd(void *unused)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_barrier_wait(&gate);
    static cpu_set_t one;
    pthread_mutex_lock(&turn);
    if (!CPU_COUNT(&one))
        CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    for (const long end = thread_ns() + CROWD_WORK_NS; thread_ns() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
    pthread_mutex_unlock(&turn);
    return unused;
}

/* Half of the threads are born once the experiment exists, which is while collect attaches. */
static void crowd(void)
{
    pthread_t threads[CROWD];
    pthread_barrier_init(&gate, NULL, CROWD + 1);
    for (int i = 0; i < CROWD; i++) {
        if (i == CROWD / 2)
            say_ready();
        while (i == CROWD / 2 && access("run.er/manifest.json", F_OK))
            usleep(100);
        if (i > CROWD / 2)
            usleep(50);
        CHECK(pthread_create(&threads[i], NULL, join_crowd, NULL) == 0);
    }
    say_ready();
    await_line();
    pthread_barrier_wait(&gate);
    for (int i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
}

int main(int count, char **arguments)
{
    static const struct test_case cases[] = {{"at_once", at_once},
                                             {"when_told", when_told},
                                             {"deep", deep},
                                             {"steps", steps},
                                             {"crowd", crowd}};
    return run_case(cases, COUNT_OF(cases), count > 1 ? arguments[1] : NULL);
}
