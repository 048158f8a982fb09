/* Calls `work` in a thread of some origin. */
#include "burn.h"

#include <aio.h>
#include <fcntl.h>
#include <mqueue.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <threads.h>
#include <unistd.h>

DEFINE_BURNER(work)

static sem_t done;

static void notified(union sigval value)
{
    CHECK(value.sival_int == 42);
    work();
    sem_post(&done);
}

static struct sigevent event = {
    .sigev_notify = SIGEV_THREAD, .sigev_notify_function = notified, .sigev_value.sival_int = 42};

static int run_c11(void *unused)
{
    work();
    return 42;
}

static void by_c11(void)
{
    thrd_t thread;
    int result = 0;
    CHECK(thrd_create(&thread, run_c11, NULL) == thrd_success &&
          thrd_join(thread, &result) == thrd_success && result == 42);
}

static void by_timer(void)
{
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    CHECK(sem_wait(&done) == 0);
}

static void by_queue(void)
{
    char name[64];
    snprintf(name, sizeof name, "/stacktally-test-%d", getpid());
    const mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600,
                                &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 1});
    CHECK(queue >= 0 && mq_unlink(name) == 0 && mq_notify(queue, &event) == 0 &&
          mq_send(queue, "", 1, 0) == 0);
    CHECK(sem_wait(&done) == 0);
}

static void by_aio(void)
{
    char byte;
    struct aiocb request = {.aio_fildes = open("/dev/zero", O_RDONLY),
                            .aio_buf = &byte,
                            .aio_nbytes = 1,
                            .aio_sigevent = event};
    for (int i = 0; i < 2; i++)
        CHECK(aio_read(&request) == 0 && sem_wait(&done) == 0 && aio_return(&request) == 1);
}

static void destroy(void *unused)
{
    work();
}

static void *set_key(void *key)
{
    pthread_setspecific(*(pthread_key_t *)key, key);
    return NULL;
}

static void in_destructor(void)
{
    pthread_key_t key;
    pthread_t thread;
    CHECK(pthread_key_create(&key, destroy) == 0 &&
          pthread_create(&thread, NULL, set_key, &key) == 0);
    pthread_join(thread, NULL);
}

static void *spin(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&done);
    for (volatile int i = 0;; i = !i)
        continue;
    return NULL;
}

static void after_cancellations(void)
{
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        void *result = NULL;
        CHECK(pthread_create(&thread, NULL, spin, NULL) == 0 && sem_wait(&done) == 0 &&
              usleep(500) == 0);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 &&
              result == PTHREAD_CANCELED);
    }
    by_c11();
}

int main(int count, char **arguments)
{
    static const struct test_case cases[] = {
        {"c11", by_c11}, {"timer", by_timer},           {"queue", by_queue},
        {"aio", by_aio}, {"destructor", in_destructor}, {"cancel", after_cancellations}};
    sem_init(&done, 0, 0);
    return run_case(cases, COUNT_OF(cases), count > 1 ? arguments[1] : NULL);
}
