/* Makes the calls that a signal cuts short, many times each, and fails if one is.
 * Then it checks that its own signals still do cut them short. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 1500, TRANSFERS = 60, HALF = 1 << 19 };

static char buffer[2 * HALF], received[2 * HALF];
static volatile sig_atomic_t alarms;

#define EXPECT(condition) ((condition) ? (void)0 : err(1, "not true: %s", #condition))

static struct timespec soon(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_nsec += time.tv_nsec < 999900000 ? 20000 : 0;
    return time;
}

static void wait_in_every_way(void)
{
    const struct timespec brief = {0, 20000};
    const int epoll = epoll_create1(0);
    struct epoll_event event;
    sigset_t one;
    sem_t semaphore;
    int word = 0;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR2);
    sem_init(&semaphore, 0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        errno = EDOM;
        EXPECT(nanosleep(&brief, NULL) == 0 && errno == EDOM);
        EXPECT(usleep(20) == 0);
        EXPECT(clock_nanosleep(CLOCK_MONOTONIC, 0, &brief, NULL) == 0);
        EXPECT(poll(NULL, 0, 0) == 0);
        EXPECT(ppoll(NULL, 0, &brief, &one) == 0);
        EXPECT(select(0, NULL, NULL, NULL, &(struct timeval){0, 20}) == 0);
        EXPECT(round % 8 || epoll_wait(epoll, &event, 1, 1) == 0);
        EXPECT(sigtimedwait(&one, NULL, &brief) < 0 && errno == EAGAIN);
        EXPECT(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &brief) < 0 && errno == ETIMEDOUT);
        const struct timespec deadline = soon();
        EXPECT(sem_timedwait(&semaphore, &deadline) < 0 && errno == ETIMEDOUT);
    }
}

static void *receive(void *fd)
{
    for (int round = 0; round < 2 * TRANSFERS; round++) {
        EXPECT(recv((int)(long)fd, received, sizeof received, MSG_WAITALL) == sizeof received);
        for (size_t i = 0; i < sizeof received; i += 997)
            EXPECT(received[i] == buffer[i]);
    }
    return NULL;
}

static void transfer_in_every_way(void)
{
    const struct iovec halves[] = {{buffer, HALF}, {buffer + HALF, HALF}};
    const int zero = open("/dev/zero", O_RDONLY);
    int ends[2];
    pthread_t reader;
    for (int round = 0; round < TRANSFERS; round++)
        EXPECT(read(zero, buffer, sizeof buffer) == sizeof buffer);
    for (size_t i = 0; i < sizeof buffer; i++)
        buffer[i] = (char)(i % 251);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pthread_create(&reader, NULL, receive, (void *)(long)ends[1]);
    for (int round = 0; round < TRANSFERS; round++) {
        EXPECT(write(ends[0], buffer, sizeof buffer) == sizeof buffer);
        EXPECT(writev(ends[0], halves, 2) == sizeof buffer);
    }
    close(ends[0]);
    pthread_join(reader, NULL);
}

static void copy_in_every_way(void)
{
    const int zero = open("/dev/zero", O_RDONLY), from = fileno(tmpfile()), to = fileno(tmpfile()),
              terminal = posix_openpt(O_RDWR | O_NOCTTY);
    const struct iovec whole = {buffer, sizeof buffer};
    EXPECT(write(from, buffer, sizeof buffer) == sizeof buffer);
    for (int round = 0; round < TRANSFERS; round++) {
        off_t source = 0, target = 0;
        EXPECT(copy_file_range(from, &source, to, &target, sizeof buffer, 0) == sizeof buffer);
        EXPECT(source == sizeof buffer && target == source);
        source = lseek(to, 0, SEEK_SET);
        EXPECT(sendfile(to, from, &source, sizeof buffer + 1) == sizeof buffer);
        EXPECT(getrandom(buffer, 65536, 0) == 65536);
        EXPECT(pread(zero, buffer, sizeof buffer, 0) == sizeof buffer);
        EXPECT(preadv2(zero, &whole, 1, -1, 0) == sizeof buffer);
        EXPECT(preadv(zero, &whole, 1, 0) == sizeof buffer);
        EXPECT(syscall(SYS_read, zero, buffer, sizeof buffer) == sizeof buffer);
    }
    struct iovec too_many[IOV_MAX];
    void *room = malloc(4 << 20);
    for (int i = 0; i < IOV_MAX; i++)
        too_many[i] = (struct iovec){room, 4 << 20};
    EXPECT(readv(zero, too_many, IOV_MAX) == (INT_MAX & -getpagesize()));
    free(room);
    for (int round = 0; round < 20 * ROUNDS && terminal >= 0; round++)
        EXPECT(tcdrain(terminal) == 0);
}

static void *write_for_ever(void *fd)
{
    EXPECT(write((int)(long)fd, buffer, sizeof buffer) < 0);
    return NULL;
}

static void *read_uncancelled(void *result)
{
    const int zero = open("/dev/zero", O_RDONLY);
    pthread_cancel(pthread_self());
    for (int round = 0; round < TRANSFERS; round++)
        syscall(SYS_read, zero, buffer, sizeof buffer);
    return result;
}

/* What _FORTIFY_SOURCE makes of recvfrom, and the one function with a seventh argument. */
ssize_t checked_recvfrom(int, void *, size_t, size_t, int, struct sockaddr *,
                         socklen_t *) __asm__("__recvfrom_chk");

static void keep_arguments_and_cancellation(void)
{
    int ends[2];
    struct sockaddr address;
    socklen_t size = sizeof address;
    pthread_t writer;
    void *result = NULL;
    pthread_create(&writer, NULL, read_uncancelled, NULL);
    EXPECT(pthread_join(writer, &result) == 0 && !result);
    for (int round = 0; round < TRANSFERS; round++) {
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
        pthread_create(&writer, NULL, write_for_ever, (void *)(long)ends[0]);
        EXPECT(checked_recvfrom(ends[1], received, 1, 1, MSG_PEEK, &address, &size) == 1 && !size);
        usleep(500);
        pthread_cancel(writer);
        pthread_join(writer, &result);
        EXPECT(result == PTHREAD_CANCELED);
        close(ends[0]);
        close(ends[1]);
    }
}

static void on_alarm(int number)
{
    (void)number;
    alarms++;
}

/* The timer repeats, so a call that has missed one alarm is ended by the next. */
static void be_interrupted(void)
{
    struct sigaction installed;
    signal(SIGALRM, on_alarm);
    sigaction(SIGALRM, NULL, &installed);
    EXPECT(installed.sa_handler == on_alarm && signal(SIGALRM, on_alarm) == on_alarm);
    sigset_t alarm_only, none;
    sigemptyset(&none);
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        const int before = alarms;
        EXPECT(ppoll(NULL, 0, NULL, &none) < 0 && errno == EINTR && alarms == before + 1);
    }
}

int main(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    wait_in_every_way();
    transfer_in_every_way();
    copy_in_every_way();
    keep_arguments_and_cancellation();
    be_interrupted();
    puts("ok");
}
