/* Intercepts the ways in which a program's code comes to run in a new thread. */
#include "collector/runtime/next.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/thread.h"

#include <dlfcn.h>
#include <threads.h>

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    size_t size = 0;
    pthread_attr_t defaults;
    if (attributes) {
        pthread_attr_getstacksize(attributes, &size);
    } else if (pthread_attr_init(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &size);
        pthread_attr_destroy(&defaults);
    }
    return size;
}

static struct thread *prepare(void *(*routine)(void *), void *argument, size_t stack_size)
{
    runtime_ensure_started();
    struct thread *thread = runtime_is_recording() && threads_are_ready() ? thread_reserve() : NULL;
    if (thread) {
        thread->routine = routine;
        thread->argument = argument;
        thread->stack_size = stack_size;
        thread->inherits_block = signal_mask_program_blocks();
    }
    return thread;
}

/* The routine is a tail call, so that the program's own backtraces have no frame of ours. */
static void *run_thread(void *state)
{
    struct thread *thread = state;
    thread_begin(thread);
    return thread->routine(thread->argument);
}

EXPORTED int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                            void *(*routine)(void *), void *argument)
{
    struct thread *thread = prepare(routine, argument, stack_size_of(attributes));
    if (!thread)
        return NEXT(pthread_create)(handle, attributes, routine, argument);
    const int error = NEXT(pthread_create)(handle, attributes, run_thread, thread);
    if (error)
        thread_release(thread);
    return error;
}

static int run_c11_thread(void *state)
{
    struct thread *thread = state;
    thread_begin(thread);
    return ((thrd_start_t)(void *)thread->routine)(thread->argument);
}

EXPORTED int thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    struct thread *thread = prepare((void *)routine, argument, stack_size_of(NULL));
    if (!thread)
        return NEXT(thrd_create)(handle, routine, argument);
    const int result = NEXT(thrd_create)(handle, run_c11_thread, thread);
    if (result != thrd_success)
        thread_release(thread);
    return result;
}

/* glibc starts a timer's threads itself. Each distinct function gets a stand-in, which leaves the
 * timer's value alone and needs no clean-up. */
typedef void notify_function(union sigval);
enum { STAND_INS = 8 };
static notify_function *_Atomic notified[STAND_INS];

static void notify(int index, union sigval value)
{
    struct thread *thread = current_thread ? NULL : prepare(NULL, NULL, 0);
    if (thread)
        thread_begin(thread);
    notified[index](value);
}

#define EACH_STAND_IN(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define DEFINE_STAND_IN(index)                       \
    static void stand_in_##index(union sigval value) \
    {                                                \
        notify(index, value);                        \
    }
#define NAME_STAND_IN(index) stand_in_##index,
EACH_STAND_IN(DEFINE_STAND_IN)

static notify_function *stand_in_for(notify_function *function)
{
    static notify_function *const stand_ins[STAND_INS] = {EACH_STAND_IN(NAME_STAND_IN)};
    for (int i = 0; i < STAND_INS; i++) {
        notify_function *present = NULL;
        if (atomic_compare_exchange_strong(&notified[i], &present, function) || present == function)
            return stand_ins[i];
    }
    return function;
}

EXPORTED int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    /* Before glibc 2.34 it is in librt, which may have come with a plugin, out of our sight. */
    __typeof__(timer_create) *create = NEXT(timer_create);
    if (!create)
        create = dlsym(dlopen("librt.so.1", RTLD_NOW), "timer_create");
    if (!event || event->sigev_notify != SIGEV_THREAD || !runtime_is_recording())
        return create(clock, event, timer);
    struct sigevent changed = *event;
    changed.sigev_notify_function = stand_in_for(event->sigev_notify_function);
    return create(clock, &changed, timer);
}
