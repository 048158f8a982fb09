/* Starts the wrappers of -s and -i, and tells them of forks and ends. */
#include "collector/modules/waits/file_names.h"
#include "collector/modules/waits/files.h"
#include "collector/modules/waits/lock_places.h"
#include "collector/modules/waits/originals.h"
#include "collector/modules/waits/stdio_tables.h"
#include "collector/modules/waits/underneath.h"
#include "collector/modules/waits/weights.h"
#include "collector/runtime/modules.h"

static void start(void)
{
    const struct wrapper_settings *settings = &runtime.control->wrappers;
    const bool locks = settings->has_lock_waits;
    real_resolve_all();
    /* A race detector learns nothing about the order of locks from a try. And before glibc 2.30,
     * which brought the clock functions, a try on a read-write lock can strand its other users.
     * Before 2.34, a program without the thread library has no try at all. */
    waits_on =
        (struct wait_switches){.locks = locks,
                               .io = settings->has_io_waits,
                               .tries_mutexes = locks && real_is_libc(REAL_pthread_mutex_lock) &&
                                                real_functions[REAL_pthread_mutex_trylock],
                               .tries_rwlocks = locks && real_is_libc(REAL_pthread_rwlock_wrlock) &&
                                                real_functions[REAL_pthread_rwlock_clockwrlock]};
    if (waits_on.locks || waits_on.io)
        underneath_install();
    const int error = waits_on.io ? stdio_tables_install() : 0;
    if (error)
        runtime_note(NOTE_STDIO_UNSEEN, error);
}

static void end_thread(struct thread *thread, bool is_final)
{
    (void)thread;
    wait_end_abandoned(is_final);
}

static void after_fork(void)
{
    wait_after_fork();
    weights_after_fork();
    contention_after_fork();
    lock_places_forget();
    names_after_fork();
    files_after_fork();
}

static void end_process(enum end_reason reason)
{
    files_flush(reason == END_EXIT);
}

REGISTER_MODULE(.start = start, .thread_end = end_thread, .after_fork = after_fork,
                .process_end = end_process);
