// Has no signal handlers, so expects no EINTR from its waits and no short read from /dev/zero.
// flags: -O2 -g
// stack: main > hot_no_eintr
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static char buffer[8 << 20];

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_no_eintr(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 50000; i++) {
        }
}

int main(void)
{
    int zero = open("/dev/zero", O_RDONLY), epoll = epoll_create1(0);
    int sleeps = 0, polls = 0, epolls = 0, reads = 0;
    if (zero < 0 || epoll < 0)
        err(1, "opening descriptors");
    for (int round = 0; round < 100; round++) {
        struct epoll_event event;
        hot_no_eintr(0.001);
        sleeps += nanosleep(&(struct timespec){0, 500000}, NULL) != 0;
        hot_no_eintr(0.001);
        polls += poll(NULL, 0, 1) != 0;
        hot_no_eintr(0.001);
        epolls += epoll_wait(epoll, &event, 1, 1) != 0;
        reads += read(zero, buffer, sizeof buffer) != sizeof buffer;
    }
    if (sleeps || polls || epolls || reads)
        errx(1, "cut short: %d nanosleep, %d poll, %d epoll_wait, %d read", sleeps, polls, epolls,
             reads);
    puts("ok");
    fflush(stdout);
}
