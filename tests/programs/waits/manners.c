/* Prints what the wrapped calls do at their edges, which must be the same under the profiler. */
#include "timing.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>

#define SHOW(call)                                           \
    do {                                                     \
        errno = EDOM;                                        \
        const long result = (long)(call);                    \
        printf("%s: %ld, errno %d\n", #call, result, errno); \
    } while (0)

static pthread_mutex_t mutex, plain = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static const struct timespec past = {1, 0}, bad = {1, -1};
static void *volatile wild = (void *)8;
static int ends[2];

static void make(int type, int robustness, int protocol)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    SHOW(pthread_mutex_init(&mutex, &attributes));
}

static void *lock_and_end(void *unused)
{
    pthread_mutex_lock(&mutex);
    return unused;
}

static void mutexes(void)
{
    static const int protocols[] = {PTHREAD_PRIO_NONE, PTHREAD_PRIO_INHERIT, PTHREAD_PRIO_PROTECT};
    for (int i = 0; i < 6; i++) {
        make(i % 2 ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED,
             protocols[i / 2]);
        SHOW(pthread_mutex_unlock(&mutex));
        SHOW(pthread_cond_timedwait(&condition, &mutex, &past));
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(pthread_mutex_timedlock(&mutex, &bad));
        SHOW(pthread_mutex_unlock(&mutex));
        SHOW(pthread_mutex_unlock(&mutex));
    }
    make(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    pthread_join(start_thread(lock_and_end, NULL), NULL);
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_lock(&mutex));
    SHOW(pthread_mutex_timedlock(&mutex, &past));
    SHOW(pthread_mutex_timedlock(&plain, &bad));
    SHOW(pthread_mutex_timedlock(&plain, &bad));
    SHOW(pthread_mutex_timedlock(&plain, &past));
    SHOW(pthread_cond_timedwait(&condition, &plain, &bad));
    SHOW(pthread_mutex_unlock(&plain));
#if __GLIBC_PREREQ(2, 30)
    SHOW(pthread_mutex_clocklock(&plain, CLOCK_BOOTTIME, &past));
#endif
}

static void other_locks(void)
{
    pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    SHOW(pthread_rwlock_timedrdlock(&lock, &bad));
    SHOW(pthread_rwlock_wrlock(&lock));
    SHOW(pthread_rwlock_rdlock(&lock));
    SHOW(pthread_rwlock_wrlock(&lock));
    sem_init(&semaphore, 0, 1);
    SHOW(sem_timedwait(&semaphore, &bad));
    SHOW(sem_wait(&semaphore));
    SHOW(sem_timedwait(&semaphore, &past));
    SHOW(pthread_join(pthread_self(), NULL));
}

static void bad_arguments(void)
{
    SHOW(open(wild, O_RDONLY));
    SHOW(open("missing", O_RDONLY));
    SHOW(fopen("missing", "r"));
    SHOW(read(-1, wild, 1));
    SHOW(write(1 << 30, "", 1));
    SHOW(poll(wild, 1, 1));
    SHOW(select(1, wild, NULL, NULL, NULL));
    SHOW(nanosleep(wild, NULL));
    SHOW(connect(socket(AF_UNIX, SOCK_STREAM, 0), wild, 16));
    SHOW(accept(-1, NULL, NULL));
    SHOW(dup2(0, -1));
    SHOW(close(-1));
    struct stat status;
    SHOW(fstat(open(".", O_TMPFILE | O_RDWR, 0500), &status) ? 0 : status.st_mode);
    SHOW(dlerror());
}

static atomic_int victim;

static void say(void *text)
{
    printf("cleaned up after %s, mutex %d\n", (const char *)text, pthread_mutex_trylock(&plain));
    pthread_mutex_unlock(&plain);
}

static void *be_cancelled(void *kind)
{
    char byte;
    pthread_cleanup_push(say, kind);
    if (strcmp(kind, "open semaphore") == 0) {
        sem_post(&semaphore);
        pthread_cancel(pthread_self());
        sem_wait(&semaphore);
    } else if (victim = own_id(), strcmp(kind, "condition") == 0) {
        pthread_mutex_lock(&plain);
        pthread_cond_wait(&condition, &plain);
    } else if (strcmp(kind, "stdio") == 0) {
        getc(fdopen(ends[0], "r"));
    } else {
        CHECK(read(ends[0], &byte, 1));
    }
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancellations(void)
{
    static const char *const kinds[] = {"open semaphore", "condition", "stdio", "read"};
    for (int i = 0; i < 4; i++) {
        victim = 0;
        const pthread_t thread = start_thread(be_cancelled, (void *)kinds[i]);
        while (i && !victim)
            usleep(100);
        if (i) {
            await_sleep_of(victim);
            pthread_cancel(thread);
        }
        void *value;
        pthread_join(thread, &value);
        SHOW(value == PTHREAD_CANCELED);
    }
}

static atomic_long sent;

static void write_in_handler(int number)
{
    sent += write(ends[1], &number, 1);
}

static void handlers(void)
{
    signal(SIGALRM, write_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    int received = 0;
    for (char byte; received < 200;)
        received += (int)read(ends[0], &byte, 1);
    signal(SIGALRM, SIG_IGN);
    SHOW(sent >= received);
}

#if defined(__x86_64__)
/* A variable of the first ABI is one pointer, so the present functions would overrun it. */
int old_timedwait(void *condition, pthread_mutex_t *mutex, const struct timespec *deadline);
__asm__(".symver old_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

static void old_condition(void)
{
    void *words[8] = {0};
    pthread_mutex_lock(&plain);
    SHOW(old_timedwait(words, &plain, &past));
    pthread_mutex_unlock(&plain);
    SHOW(words[0] && !words[1] && !words[2] && !words[3] && !words[4]);
}
#endif

int main(void)
{
    CHECK(pipe(ends) == 0);
    mutexes();
    other_locks();
    bad_arguments();
    cancellations();
    handlers();
#if defined(__x86_64__)
    old_condition();
#endif
    return 0;
}
