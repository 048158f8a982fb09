/* Waits at least 10 ms in each kind of call, from a function named for the metric and the call. */
#include "timing.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>
#include <wchar.h>

enum { MILLISECONDS = 10 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, robust;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11_mutex;
static cnd_t c11_condition;
static int futex_word, ends[2], sockets[2], listener, locked_file;
static struct sockaddr_in address = {.sin_family = AF_INET};
static pthread_t main_thread, helper;
static sigjmp_buf escape;
static char bytes[1 << 17];
static volatile size_t one = 1; /* so that _FORTIFY_SOURCE checks it at run time */
static atomic_int stage;

static void reach(int wanted)
{
    while (stage < wanted)
        sched_yield();
}

/* A helper thread runs `before`, and `after` once the main thread has been in `call` long enough.
 */
#define CASE(name, before, call, after)                                     \
    static void *help_##name(void *unused)                                  \
    {                                                                       \
        before;                                                             \
        stage = 1;                                                          \
        reach(2);                                                           \
        await_sleep_of(getpid());                                           \
        usleep(MILLISECONDS * 1000);                                        \
        after;                                                              \
        return unused;                                                      \
    }                                                                       \
    KEPT static void name(void)                                             \
    {                                                                       \
        stage = 2;                                                          \
        call;                                                               \
    }                                                                       \
    __attribute__((constructor)) static void add_##name(void)               \
    {                                                                       \
        cases[case_count++] = (struct test_case){#name, help_##name, name}; \
    }

static struct test_case {
    const char *name;
    void *(*help)(void *);
    void (*run)(void);
} cases[64];
static int case_count;

#define LATER(clock)                   \
    (struct timespec[])                \
    {                                  \
        in_milliseconds(clock, 100000) \
    }
#define MUTEX_CASE(name, lock, call)                                                      \
    CASE(name, pthread_mutex_lock(&lock), CHECK(!(call) && !pthread_mutex_unlock(&lock)), \
         pthread_mutex_unlock(&lock))
#define RWLOCK_CASE(name, hold, call)                                            \
    CASE(name, hold(&rwlock), CHECK(!(call) && !pthread_rwlock_unlock(&rwlock)), \
         pthread_rwlock_unlock(&rwlock))
#define CONDITION_CASE(name, call)                                                               \
    CASE(name, , CHECK(!pthread_mutex_lock(&mutex) && !(call) && !pthread_mutex_unlock(&mutex)), \
         pthread_cond_signal(&condition))
#define PIPE_CASE(name, call) CASE(name, , CHECK(call), CHECK(write(ends[1], "7\n", 2) == 2))
#define POLL_CASE(name, call) PIPE_CASE(name, (call) == 1 && read(ends[0], bytes, 2) == 2)
#define SOCKET_CASE(name, call) CASE(name, , CHECK((call) == 1), send(sockets[1], "x", 1, 0))
#define STREAM fdopen(dup(ends[0]), "r")
#define SIGNAL_CASE(name, call, number) CASE(name, , call, pthread_kill(main_thread, number))

static int select_pipe(void)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    return select(ends[0] + 1, &set, NULL, NULL, NULL);
}

static int epoll_pipe(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    const int fd = epoll_create1(0);
    epoll_ctl(fd, EPOLL_CTL_ADD, ends[0], &event);
    return epoll_wait(fd, &event, 1, -1);
}

static void drain(void)
{
    static char sink[sizeof bytes];
    for (size_t left = sizeof bytes; left;)
        left -= (size_t)read(ends[0], sink, left);
}

static void on_signal(int number)
{
    if (number == SIGUSR2)
        siglongjmp(escape, 1);
}

// clang-format off
MUTEX_CASE(sync_timedlock, mutex, pthread_mutex_timedlock(&mutex, LATER(CLOCK_REALTIME)))
MUTEX_CASE(sync_robust, robust, pthread_mutex_lock(&robust))
RWLOCK_CASE(sync_rdlock, pthread_rwlock_wrlock, pthread_rwlock_rdlock(&rwlock))
RWLOCK_CASE(sync_wrlock, pthread_rwlock_rdlock, pthread_rwlock_timedwrlock(&rwlock, LATER(CLOCK_REALTIME)))
CONDITION_CASE(sync_cond_wait, pthread_cond_wait(&condition, &mutex))
CONDITION_CASE(sync_cond_timedwait, pthread_cond_timedwait(&condition, &mutex, LATER(CLOCK_REALTIME)))
CASE(sync_sem_wait, , sem_wait(&semaphore), sem_post(&semaphore))
CASE(sync_sem_timedwait, , sem_timedwait(&semaphore, LATER(CLOCK_REALTIME)), sem_post(&semaphore))
#if __GLIBC_PREREQ(2, 30)
MUTEX_CASE(sync_clocklock, mutex, pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, LATER(CLOCK_MONOTONIC)))
RWLOCK_CASE(sync_clockrdlock, pthread_rwlock_wrlock, pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, LATER(CLOCK_MONOTONIC)))
CONDITION_CASE(sync_cond_clockwait, pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, LATER(CLOCK_MONOTONIC)))
CASE(sync_sem_clockwait, , sem_clockwait(&semaphore, CLOCK_MONOTONIC, LATER(CLOCK_MONOTONIC)), sem_post(&semaphore))
#endif
CASE(sync_barrier, , pthread_barrier_wait(&barrier), pthread_barrier_wait(&barrier))
CASE(sync_join, , pthread_join(helper, NULL); helper = 0, )
CASE(sync_mtx_lock, mtx_lock(&c11_mutex), mtx_lock(&c11_mutex); mtx_unlock(&c11_mutex), mtx_unlock(&c11_mutex))
CASE(sync_cnd_wait, , mtx_lock(&c11_mutex); cnd_wait(&c11_condition, &c11_mutex); mtx_unlock(&c11_mutex), cnd_signal(&c11_condition))
CASE(sync_futex, , syscall(SYS_futex, &futex_word, FUTEX_WAIT, 0, NULL), syscall(SYS_futex, &futex_word, FUTEX_WAKE, 1))
PIPE_CASE(io_read, read(ends[0], bytes, one + 1) == 2)
PIPE_CASE(io_readv, readv(ends[0], &(struct iovec){bytes, 2}, 1) == 2)
PIPE_CASE(io_fgets, fgets(bytes, 8, STREAM))
PIPE_CASE(io_getc_unlocked, getc_unlocked(STREAM) == '7')
PIPE_CASE(io_fscanf, fscanf(STREAM, "%c", bytes) == 1)
PIPE_CASE(io_fgetwc, fgetwc(STREAM) == L'7')
CASE(io_write, , CHECK(write(ends[1], bytes, sizeof bytes) > 0), drain())
CASE(io_fprintf, , FILE *out = fdopen(dup(ends[1]), "w"); fprintf(out, "%*d", (int)sizeof bytes, 1); fclose(out), drain())
POLL_CASE(io_poll, poll((struct pollfd[]){{ends[0], POLLIN, 0}}, one, -1))
POLL_CASE(io_ppoll, ppoll((struct pollfd[]){{ends[0], POLLIN, 0}}, one, NULL, NULL))
POLL_CASE(io_select, select_pipe())
POLL_CASE(io_epoll_wait, epoll_pipe())
SOCKET_CASE(io_recv, recv(sockets[0], bytes, one, 0))
SOCKET_CASE(io_recvfrom, recvfrom(sockets[0], bytes, one, 0, NULL, NULL))
CASE(io_accept, , CHECK(accept(listener, NULL, NULL) >= 0), CHECK(!connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, sizeof address)))
CASE(io_open, , CHECK(!close(open("fifo", O_RDONLY * (int)one))), close(open("fifo", O_WRONLY)))
CASE(io_fopen, , CHECK(!fclose(fopen("fifo", "r"))), close(open("fifo", O_WRONLY)))
CASE(io_flock, flock(locked_file, LOCK_EX), CHECK(!flock(open("locked", O_RDONLY), LOCK_EX)), close(locked_file))
SIGNAL_CASE(io_sleep, sleep(100), SIGUSR1)
SIGNAL_CASE(io_clock_nanosleep, clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, LATER(CLOCK_REALTIME), NULL), SIGUSR1)
SIGNAL_CASE(io_thrd_sleep, thrd_sleep(&(struct timespec){100, 0}, NULL), SIGUSR1)
SIGNAL_CASE(io_pause, pause(), SIGUSR1)
SIGNAL_CASE(io_sigsuspend, sigsuspend(&(sigset_t){0}), SIGUSR1)
SIGNAL_CASE(io_jumped_out_of, if (!sigsetjmp(escape, 1)) CHECK(read(ends[0], bytes, 1)); else usleep(1), SIGUSR2)
CASE(io_waitpid, if (!fork()) _exit(read(ends[0], bytes, 1) != 1), CHECK(wait(NULL) > 0), CHECK(write(ends[1], "x", 1)))
// clang-format on

static atomic_int victim;

KEPT static void *sync_cancelled(void *unused)
{
    victim = own_id();
    sem_wait(&semaphore);
    return unused;
}

static void cancel_a_wait(void)
{
    const double start = seconds();
    const pthread_t thread = start_thread(sync_cancelled, NULL);
    while (!victim)
        sched_yield();
    await_sleep_of(victim);
    usleep(MILLISECONDS * 1000);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    printf("{\"name\": \"sync_cancelled\", \"seconds\": %.9f}\n", seconds() - start);
}

static void prepare(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    mtx_init(&c11_mutex, mtx_plain);
    cnd_init(&c11_condition);
    CHECK(!pipe(ends) && !socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
    fcntl(ends[1], F_SETPIPE_SZ, 4096);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    CHECK(!bind(listener, (void *)&address, sizeof address) && !listen(listener, 1));
    getsockname(listener, (void *)&address, &(socklen_t){sizeof address});
    mkfifo("fifo", 0600);
    locked_file = open("locked", O_CREAT | O_RDWR, 0600);
    signal(SIGUSR1, on_signal);
    signal(SIGUSR2, on_signal);
    main_thread = pthread_self();
}

int main(void)
{
    prepare();
    for (int i = 0; i < case_count; i++) {
        stage = 0;
        helper = start_thread(cases[i].help, NULL);
        reach(1);
        const double start = seconds();
        cases[i].run();
        printf("{\"name\": \"%s\", \"seconds\": %.9f}\n", cases[i].name, seconds() - start);
        if (helper)
            pthread_join(helper, NULL);
    }
    cancel_a_wait();
    return 0;
}
