/* Spends system time in known places: calls WAY SECONDS [USER-ID]. With an ID, it first becomes
 * that user. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static double seconds;
static int zeros, noise;
static char buffer[1 << 18];

static double cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* These two make the same call, at the same instruction and stack pointer, microseconds apart. */
APART static void read_zeros(void)
{
    if (read(zeros, buffer, sizeof buffer) != sizeof buffer)
        exit(3);
}

APART static void read_noise(void)
{
    if (read(noise, buffer, 8192) != 8192)
        exit(3);
}

APART static void *twins(void *unused)
{
    for (const double end = cpu_time() + seconds; cpu_time() < end;) {
        for (int i = 0; i < 200; i++) {
            read_zeros();
            read_noise();
        }
    }
    return unused;
}

APART static void faults(void)
{
    enum { SIZE = 4 << 20 };
    for (const double end = cpu_time() + seconds; cpu_time() < end;) {
        volatile char *pages = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)pages, SIZE, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < SIZE; at += 4096)
            pages[at] = 1;
        munmap((void *)pages, SIZE);
    }
}

/* Any signal would cut short the write or the sleep. */
APART static void fragile(void)
{
    int ends[2];
    if (pipe(ends))
        exit(3);
    if (!fork()) {
        close(ends[1]);
        while (read(ends[0], buffer, sizeof buffer) > 0)
            continue;
        _exit(0);
    }
    for (const double end = cpu_time() + seconds; cpu_time() < end;)
        if (write(ends[1], buffer, sizeof buffer) != sizeof buffer ||
            nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL))
            exit(4);
    close(ends[1]);
    wait(NULL);
}

static void family(void)
{
    pthread_t thread;
    if (fork()) {
        wait(NULL);
    } else {
        pthread_create(&thread, NULL, twins, NULL);
        pthread_join(thread, NULL);
    }
}

/* Prints how many rings of perf events it has mapped. */
static void count_rings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);)
        count += strstr(line, "[perf_event]") != NULL;
    printf("%d\n", count);
}

int main(int count, char **words)
{
    seconds = atof(words[2]);
    zeros = open("/dev/zero", O_RDONLY);
    noise = open("/dev/urandom", O_RDONLY);
    if (count > 3 && setuid((uid_t)atoi(words[3])))
        return 3;
    if (strcmp(words[1], "twins") == 0)
        twins(NULL);
    else if (strcmp(words[1], "faults") == 0)
        faults();
    else if (strcmp(words[1], "fragile") == 0)
        fragile();
    else if (strcmp(words[1], "family") == 0)
        family();
    else
        count_rings();
    return 0;
}
