/* Waits in five ways, each in a function of its own, and prints for how long each was blocked:
 * its elapsed time, less its CPU time and its wait for a CPU. The last line is the whole life of
 * its second thread. The argument is a file to make. */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PLANTED static __attribute__((noinline))

enum { PAGE = 4096, PAGES = 2048 };
static const double enough = 0.8; /* seconds of waits for the disk, of each kind */

static atomic_int word;
static int ends[2], file;
static double helper_life;

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double blocked_so_far(void)
{
    char text[100] = "", *rest;
    const int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    if (read(fd, text, sizeof text - 1) < 0 || close(fd))
        exit(1);
    strtod(text, &rest);
    return seconds(CLOCK_MONOTONIC) - seconds(CLOCK_THREAD_CPUTIME_ID) - strtod(rest, NULL) / 1e9;
}

static void *help(void *unused)
{
    const double start = seconds(CLOCK_MONOTONIC);
    usleep(300000);
    word = 1;
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    usleep(400000);
    if (write(ends[1], "", 1) != 1)
        exit(1);
    helper_life = seconds(CLOCK_MONOTONIC) - start;
    return unused;
}

PLANTED int on_futex(void)
{
    while (!word)
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
    return 1;
}

PLANTED int on_pipe(void)
{
    char byte;
    return read(ends[0], &byte, 1) == 1;
}

PLANTED int on_sleep(void)
{
    return usleep(200000) == 0;
}

static int needs_more(double start, double blocked_at_start)
{
    return blocked_so_far() - blocked_at_start < enough && seconds(CLOCK_MONOTONIC) - start < 3;
}

PLANTED int on_sync(void)
{
    static char page[PAGE] = "data";
    const double start = seconds(CLOCK_MONOTONIC), blocked = blocked_so_far();
    while (needs_more(start, blocked))
        if (pwrite(file, page, PAGE, 0) != PAGE || fsync(file))
            return 0;
    return 1;
}

PLANTED int on_fault(void)
{
    const double start = seconds(CLOCK_MONOTONIC), blocked = blocked_so_far();
    int sum = 0;
    while (needs_more(start, blocked)) {
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
        volatile char *bytes = mmap(NULL, (size_t)PAGE * PAGES, PROT_READ, MAP_SHARED, file, 0);
        madvise((void *)bytes, (size_t)PAGE * PAGES, MADV_RANDOM);
        for (size_t i = 0; i < PAGES; i += 4)
            sum |= bytes[i * PAGE];
        munmap((void *)bytes, (size_t)PAGE * PAGES);
    }
    return sum != 0;
}

static void measure(const char *name, int (*wait)(void))
{
    const double before = blocked_so_far();
    if (!wait())
        exit(1);
    printf("%s %f\n", name, blocked_so_far() - before);
}

int main(int count, char **arguments)
{
    static char contents[PAGE * PAGES];
    memset(contents, 1, sizeof contents);
    file = count > 1 ? open(arguments[1], O_RDWR | O_CREAT, 0600) : -1;
    pthread_t helper;
    if (write(file, contents, sizeof contents) != sizeof contents || fdatasync(file) ||
        pipe(ends) || pthread_create(&helper, NULL, help, NULL))
        return 1;
    measure("on_futex", on_futex);
    measure("on_pipe", on_pipe);
    measure("on_sleep", on_sleep);
    measure("on_sync", on_sync);
    measure("on_fault", on_fault);
    pthread_join(helper, NULL);
    printf("helper %f\n", helper_life);
    return 0;
}
