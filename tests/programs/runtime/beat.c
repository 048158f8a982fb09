/* A loop that keeps a beat: beat MODE MICROSECONDS SECONDS. It prints first()'s share of the CPU
 * time that first() and second() took.
 *   spin      first() for 30% of each beat, and second() for the rest
 *   thread    the same, in another thread
 *   sleep     each for a quarter of the beat, and then it sleeps
 *   wander    the same, but each beat has a random length
 *   kernel    like sleep, but they are in system calls
 *   half      like spin, but first() is in system calls, and starts a little after a round time
 *   faults    no clock: MICROSECONDS page faults make a beat, and first() takes one of them */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const char *mode;
static int64_t beat, length, spent[2];
static int zeros = -1;
static volatile char *page;

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline __attribute__((always_inline)) void work(int which, int64_t end)
{
    static char buffer[1 << 18];
    if (page) {
        madvise((void *)page, 1, MADV_DONTNEED);
        *page = 1;
        return;
    }
    const int64_t start = now(CLOCK_THREAD_CPUTIME_ID);
    while (now(CLOCK_MONOTONIC) < end)
        if (zeros >= 0 && (which == 0 || strcmp(mode, "half")) &&
            read(zeros, buffer, sizeof buffer) < 0)
            exit(1);
    spent[which] += now(CLOCK_THREAD_CPUTIME_ID) - start;
}

__attribute__((noipa)) static void first(int64_t end)
{
    work(0, end);
}

__attribute__((noipa)) static void second(int64_t end)
{
    work(1, end);
}

static void *keep_beat(void *spins)
{
    const int64_t origin = strcmp(mode, "half")
                               ? now(CLOCK_MONOTONIC)
                               : (now(CLOCK_MONOTONIC) / beat + 1) * beat + beat / 8;
    for (int64_t start = origin, time = start; time < start + length;) {
        first(time + (spins ? beat * 3 / 10 : beat / 4));
        second(time + (spins ? beat : beat / 2));
        time += strcmp(mode, "wander") ? beat : beat / 2 + random() % beat;
        if (!spins)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                            &(struct timespec){time / 1000000000, time % 1000000000}, NULL);
    }
    return NULL;
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    mode = words[1];
    beat = (int64_t)(strtod(words[2], NULL) * 1e3);
    length = (int64_t)(strtod(words[3], NULL) * 1e9);
    pthread_t thread;
    if (strcmp(mode, "faults") == 0) {
        page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int64_t i = 0; i < length / 5000; i++)
            (i % (beat / 1000) ? second : first)(0);
        spent[0] = 1000, spent[1] = beat - 1000;
    } else if (strcmp(mode, "thread") == 0) {
        pthread_create(&thread, NULL, keep_beat, &thread);
        pthread_join(thread, NULL);
    } else {
        zeros = strcmp(mode, "kernel") && strcmp(mode, "half") ? -1 : open("/dev/zero", O_RDONLY);
        keep_beat(strcmp(mode, "spin") && strcmp(mode, "half") ? NULL : &thread);
    }
    printf("%.4f\n", (double)spent[0] / (double)(spent[0] + spent[1]));
    return 0;
}
