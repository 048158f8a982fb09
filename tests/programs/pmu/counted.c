/* Work with known counts under the stand-in, where cycles are nanoseconds and misses are faults.
 *   counted split [ROUNDS]   3:1 in heavy and light, moving between the processors
 *   counted threads COUNT [PAGES]  brief threads that are all alive at once
 *   counted relay COUNT [PAGES]    the same, one after the other
 *   counted pool COUNT [PAGES]     the first again, but they are still there at the exit
 *   counted stays COUNT      long stays on each processor
 *   counted deep             faults under stacks that make the handler fault too
 * It prints the kernel's counts as JSON. */
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

enum { DEPTH = 4000 };

static _Atomic uint64_t nanoseconds, faults;
static pthread_barrier_t barrier;
static int stays, pages_each = 1500;

static uint64_t cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* The clock that the stand-in counts with. Unlike the one above, it includes stolen time. */
static int start_clock(void)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_TASK_CLOCK,
                                   .exclude_kernel = 1};
    return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
}

static uint64_t read_clock(int clock)
{
    uint64_t time = 0;
    return read(clock, &time, sizeof time) > 0 ? time : 0;
}

static uint64_t faults_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

INLINED void touch(int pages)
{
    const size_t page = getpagesize();
    volatile char *memory = mmap(NULL, pages * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (int i = 0; i < pages; i++)
        (void)memory[i * page];
    munmap((void *)memory, pages * page);
}

INLINED void spin(uint64_t length)
{
    for (const uint64_t end = cpu_time() + length; cpu_time() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

KEPT void heavy(void)
{
    touch(150);
    spin(1500000);
}

KEPT void light(void)
{
    touch(50);
    spin(500000);
}

static void move_on(void)
{
    static cpu_set_t allowed;
    static int cpu = -1;
    if (!CPU_COUNT(&allowed))
        sched_getaffinity(0, sizeof allowed, &allowed);
    do
        cpu = (cpu + 1) % CPU_SETSIZE;
    while (!CPU_ISSET(cpu, &allowed));
    cpu_set_t one = {0};
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

static void *brief(void *unused)
{
    const int clock = start_clock();
    const uint64_t earlier = faults_so_far();
    pthread_barrier_wait(&barrier);
    touch(pages_each);
    spin(pages_each < 1000 ? 1000000 : 5000000);
    nanoseconds += read_clock(clock);
    faults += faults_so_far() - earlier;
    if (stays) /* a software event notes its count as the thread wakes, not as it parks */
        usleep(100);
    pthread_barrier_wait(&barrier);
    while (stays)
        pause();
    return unused;
}

static void run_threads(int count)
{
    pthread_t threads[count];
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, brief, NULL);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < count && !stays; i++)
        pthread_join(threads[i], NULL);
}

KEPT void at_the_bottom(int pages)
{
    touch(pages);
}

/* Each turn takes another of the two calls, so no two stacks have much in common. */
KEPT int descend(int depth, unsigned turns, int pages)
{
    if (!depth)
        at_the_bottom(pages);
    else if (turns >> 31)
        return descend(depth - 1, turns * 69069 + 1, pages) ^ depth;
    else
        return descend(depth - 1, turns * 69069 + 3, pages) / depth;
    return 0;
}

int main(int argc, char **argv)
{
    const int clock = start_clock();
    const uint64_t earlier = faults_so_far();
    const int number = argc > 2 ? atoi(argv[2]) : 200;
    stays = strcmp(argv[1], "pool") == 0;
    pages_each = argc > 3 ? atoi(argv[3]) : pages_each;
    if (strcmp(argv[1], "relay") == 0) {
        for (int i = 0; i < number; i++)
            run_threads(1);
    } else if (strcmp(argv[1], "stays") == 0) {
        for (int i = 0; i < number; i++) {
            move_on();
            for (int round = 0; round < 16; round++)
                heavy();
        }
    } else if (strcmp(argv[1], "split") == 0) {
        for (int i = 0; i < number; i++) {
            move_on();
            heavy();
            light();
        }
    } else if (strcmp(argv[1], "deep") == 0) {
        for (int i = 0; i < number; i++)
            descend(DEPTH, i * 2654435761U, 10);
    } else {
        if (stays) /* a pool may have no sample, and a metric without any draws a warning */
            touch(600);
        run_threads(number);
    }
    printf("{\"time\": %lu, \"faults\": %lu}\n", nanoseconds + read_clock(clock),
           faults + faults_so_far() - earlier);
}
