/* Measures a program's resident memory, to compare with and without a profiler.
 *
 *     cc -O2 -D_GNU_SOURCE -pthread resident.c -o resident
 *     [PROFILER] ./resident THREADS MILLISECONDS
 *
 * Each of THREADS threads, the main one included, uses that much CPU time below stacks that keep
 * changing, up to 64 frames deep among 4096 functions. With all of them still alive it prints
 * "N KiB resident, N KiB anonymous", as the kernel counts them in the page tables. The first
 * includes shared libraries and mapped files. The memory added is the difference between two runs.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DEPTH = 64, WORK = 20000 };

typedef uint64_t level_function(uint64_t random, uint32_t depth);

static pthread_barrier_t barrier;
static int64_t run_ns;
static level_function *level_for(uint64_t random);

static uint64_t next_random(uint64_t random)
{
    return random * UINT64_C(6364136223846793005) + 1;
}

static __attribute__((noinline)) uint64_t descend(uint64_t random, uint32_t depth)
{
    for (int i = 0; i < (depth ? 1 : WORK); i++)
        random = next_random(random);
    return depth ? level_for(random)(random, depth - 1) : random;
}

// clang-format off
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
    TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X, n) TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3) \
    TIMES_64(X, n##4) TIMES_64(X, n##5) TIMES_64(X, n##6) TIMES_64(X, n##7)
#define TIMES_4096(X) TIMES_512(X, 10) TIMES_512(X, 11) TIMES_512(X, 12) TIMES_512(X, 13) \
    TIMES_512(X, 14) TIMES_512(X, 15) TIMES_512(X, 16) TIMES_512(X, 17)
#define DEFINE(n) \
    static uint64_t level_##n(uint64_t random, uint32_t depth) { return descend(random, depth) + (n); }
#define NAME(n) level_##n,
TIMES_4096(DEFINE)
static level_function *const levels[] = {TIMES_4096(NAME)};
// clang-format on

static level_function *level_for(uint64_t random)
{
    return levels[(random >> 32) % (sizeof levels / sizeof *levels)];
}

static void work(void)
{
    struct timespec used = {0};
    for (uint64_t random = pthread_self(); used.tv_sec * 1000000000 + used.tv_nsec < run_ns;
         clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        random = descend(random, (uint32_t)(random >> 32) % DEPTH);
    pthread_barrier_wait(&barrier);
}

static void *work_and_stay(void *unused)
{
    work();
    pthread_barrier_wait(&barrier);
    return unused;
}

static long kibibytes(const char *text, const char *field)
{
    const char *line = strstr(text, field);
    return line ? strtol(line + strlen(field), NULL, 10) : -1;
}

int main(int argc, char **argv)
{
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    run_ns = (argc > 2 ? strtol(argv[2], NULL, 10) : 100) * 1000000;
    int error = pthread_barrier_init(&barrier, NULL, (unsigned)count);
    for (long i = 1; i < count && !error; i++)
        error = pthread_create(&(pthread_t){0}, NULL, work_and_stay, NULL);
    if (error) {
        fprintf(stderr, "threads: %s\n", strerror(error));
        return 1;
    }
    work();

    char text[4096] = "";
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    if (!file || !fread(text, 1, sizeof text - 1, file)) {
        perror("smaps_rollup");
        exit(1);
    }
    fclose(file);
    printf("%ld KiB resident, %ld KiB anonymous\n", kibibytes(text, "\nRss:"),
           kibibytes(text, "\nAnonymous:"));
    return 0;
}
