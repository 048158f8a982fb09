#include "collector/runtime/thread_creation.h"

#include "collector/runtime/next.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/stream_file.h"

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
    stream_file_hold();
    struct thread *thread = runtime_is_recording() && threads_are_ready() ? thread_reserve() : NULL;
    if (thread) {
        thread->times.birth = routine ? runtime_now() : 0;
        thread->routine = routine;
        thread->argument = argument;
        thread->stack_size = stack_size;
        thread->inherited_blocks = signal_mask_hidden();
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

void thread_adopt(void)
{
    struct thread *thread = current_thread ? NULL : prepare(NULL, NULL, 0);
    if (thread)
        thread_begin(thread);
}
