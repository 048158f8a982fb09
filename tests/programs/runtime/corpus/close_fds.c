// Closes every descriptor above 2, then puts a file of its own on low and high numbers.
// flags: -O2 -g
// stack: main > hot_close_fds
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_close_fds(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

static int is_mine(int fd)
{
    return fd < 64 || fd >= 128; // leaves some numbers free
}

int main(void)
{
    long limit = sysconf(_SC_OPEN_MAX), top = limit < 4096 ? limit : 4096;
    struct stat mine, now;
    hot_close_fds(0.05);
    for (int fd = 3; fd < limit && fd < 65536; fd++)
        close(fd);
    int file = open("close_fds.tmp", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (file < 0 || unlink("close_fds.tmp") || pwrite(file, "data", 4, 0) != 4 ||
        fstat(file, &mine))
        err(1, "making the file");
    for (int fd = 3; fd < top; fd++)
        if (is_mine(fd) && dup2(file, fd) != fd)
            err(1, "dup2 to %d", fd);

    hot_close_fds(0.25);

    for (int fd = 3; fd < top; fd++) {
        if (!is_mine(fd))
            continue;
        if (fstat(fd, &now) || now.st_ino != mine.st_ino || now.st_dev != mine.st_dev)
            errx(1, "descriptor %d was closed or replaced", fd);
        if (now.st_size != 4 || lseek(fd, 0, SEEK_CUR) != 0)
            errx(1, "something else read or wrote the file");
        close(fd);
    }
    puts("ok");
    fflush(stdout);
}
