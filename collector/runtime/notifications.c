/* glibc itself starts the threads that run SIGEV_THREAD notifications. Each distinct function gets
 * a stand-in that begins sampling first, which leaves the event's value alone and needs no
 * clean-up. */
#include "collector/runtime/next.h"
#include "collector/runtime/thread_creation.h"

#include <aio.h>
#include <mqueue.h>
#include <netdb.h>

typedef void notify_function(union sigval);
enum { STAND_INS = 16 };
static notify_function *_Atomic notified[STAND_INS];

static void notify(int index, union sigval value)
{
    thread_adopt();
    notified[index](value);
}

#define EACH_STAND_IN(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE_STAND_IN(index)                       \
    static void stand_in_##index(union sigval value) \
    {                                                \
        notify(index, value);                        \
    }
#define NAME_STAND_IN(index) stand_in_##index,
EACH_STAND_IN(DEFINE_STAND_IN)

static void substitute(struct sigevent *event)
{
    static notify_function *const stand_ins[STAND_INS] = {EACH_STAND_IN(NAME_STAND_IN)};
    if (event->sigev_notify != SIGEV_THREAD || !runtime_is_recording())
        return;
    notify_function *const function = event->sigev_notify_function;
    /* A request that is submitted again has its stand-in already. */
    for (int i = 0; i < STAND_INS && function != stand_ins[i]; i++) {
        notify_function *present = NULL;
        if (atomic_compare_exchange_strong(&notified[i], &present, function) ||
            present == function) {
            event->sigev_notify_function = stand_ins[i];
            return;
        }
    }
}

static struct sigevent *substituted(const struct sigevent *event, struct sigevent *copy)
{
    if (!event)
        return NULL;
    *copy = *event;
    substitute(copy);
    return copy;
}

static int wrap_timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    struct sigevent copy;
    return NEXT(timer_create)(clock, substituted(event, &copy), timer);
}

EXPORTED int mq_notify(mqd_t queue, const struct sigevent *event)
{
    struct sigevent copy;
    return NEXT(mq_notify)(queue, substituted(event, &copy));
}

EXPORTED int getaddrinfo_a(int mode, struct gaicb *requests[], int count, struct sigevent *event)
{
    struct sigevent copy;
    return NEXT(getaddrinfo_a)(mode, requests, count, substituted(event, &copy));
}

/* glibc reads a request's event when it completes, so these change the request itself. */

/* Another library may define only the plain names, or only those for large files. */
#define WRAP_ASYNCHRONOUS_IO(suffix)                                                            \
    EXPORTED int aio_read##suffix(struct aiocb##suffix *request)                                \
    {                                                                                           \
        substitute(&request->aio_sigevent);                                                     \
        return NEXT(aio_read##suffix)(request);                                                 \
    }                                                                                           \
    EXPORTED int aio_write##suffix(struct aiocb##suffix *request)                               \
    {                                                                                           \
        substitute(&request->aio_sigevent);                                                     \
        return NEXT(aio_write##suffix)(request);                                                \
    }                                                                                           \
    EXPORTED int aio_fsync##suffix(int operation, struct aiocb##suffix *request)                \
    {                                                                                           \
        substitute(&request->aio_sigevent);                                                     \
        return NEXT(aio_fsync##suffix)(operation, request);                                     \
    }                                                                                           \
    static int wrap_lio_listio##suffix(int mode, struct aiocb##suffix *const requests[],        \
                                       int count, struct sigevent *event)                       \
    {                                                                                           \
        struct sigevent copy;                                                                   \
        for (int i = 0; i < count; i++)                                                         \
            if (requests[i] && requests[i]->aio_lio_opcode != LIO_NOP)                          \
                substitute(&requests[i]->aio_sigevent);                                         \
        return NEXT(lio_listio##suffix)(mode, requests, count,                                  \
                                        substituted(mode == LIO_NOWAIT ? event : NULL, &copy)); \
    }

WRAP_ASYNCHRONOUS_IO()
WRAP_ASYNCHRONOUS_IO(64)

/* On x86-64, the first versions have other types or meanings, and are left to libc. */
#if defined(__x86_64__)
EXPORT_SINCE(timer_create, "GLIBC_2.3.3");
EXPORT_SINCE(lio_listio, "GLIBC_2.4");
EXPORT_SINCE(lio_listio64, "GLIBC_2.4");
#else
EXPORT_SINCE(timer_create, FIRST_GLIBC);
EXPORT_SINCE(lio_listio, FIRST_GLIBC);
EXPORT_SINCE(lio_listio64, FIRST_GLIBC);
#endif
EXPORT_AS(timer_create, wrap_timer_create, present, "@@GLIBC_2.34");
EXPORT_AS(lio_listio, wrap_lio_listio, present, "@@GLIBC_2.34");
EXPORT_AS(lio_listio64, wrap_lio_listio64, present, "@@GLIBC_2.34");
