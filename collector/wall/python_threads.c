#include "collector/wall/python_threads.h"

#include <pthread.h>
#include <unistd.h>

/* We do not hear of the threads that end. */
enum { MOST_REMEMBERED = 1 << 16 };

static uint64_t robust_list_of(pid_t tid)
{
    void *head = NULL;
    size_t size;
    return syscall(SYS_get_robust_list, tid, &head, &size) ? 0 : (uintptr_t)head;
}

/* glibc tells the kernel of each thread's list of robust mutexes, which has always been at the same
 * place in the structure that a pthread_t points to. 0 if there is none. */
static uint64_t handle_of(pid_t tid)
{
    static _Thread_local uint64_t own;
    own = own ? own : robust_list_of(0);
    const uint64_t head = own ? robust_list_of(tid) : 0;
    return head ? head - (own - (uintptr_t)pthread_self()) : 0;
}

struct census {
    GHashTable *by_handle;
    uint64_t wanted;
    bool has_found;
};

/* It goes on for as long as the states are new, so that a thousand threads take one pass. */
static bool note_state(const struct thread_state *state, void *context)
{
    struct census *census = context;
    void *const key = GSIZE_TO_POINTER(state->handle), *const value =
                                                           GSIZE_TO_POINTER(state->address);
    const bool is_new = g_hash_table_lookup(census->by_handle, key) != value;
    g_hash_table_insert(census->by_handle, key, value);
    census->has_found |= state->handle == census->wanted;
    return is_new || !census->has_found;
}

static uint64_t likely_state(GHashTable *by_handle, const struct chain_source *source,
                             uint64_t handle)
{
    void *const key = GSIZE_TO_POINTER(handle);
    if (!g_hash_table_contains(by_handle, key))
        thread_states_visit(source->python, source->reader, note_state,
                            &(struct census){by_handle, handle, false});
    return GPOINTER_TO_SIZE(g_hash_table_lookup(by_handle, key));
}

struct python_thread *python_threads_find(struct python_threads *threads,
                                          const struct chain_source *source, pid_t tid)
{
    if (threads->by_tid && MAX(g_hash_table_size(threads->by_tid),
                               g_hash_table_size(threads->by_handle)) >= MOST_REMEMBERED)
        python_threads_clear(threads);
    if (!threads->by_tid)
        *threads = (struct python_threads){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                           g_hash_table_new(NULL, NULL)};
    struct python_thread *thread = g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
    const uint64_t handle = handle_of(tid); /* the ID may have passed to another thread */
    if (!handle || (thread && thread->handle == handle))
        return handle ? thread : NULL;
    thread = g_new(struct python_thread, 1);
    *thread = (struct python_thread){handle,
                                     {.address = likely_state(threads->by_handle, source, handle)}};
    g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(tid), thread);
    return thread;
}

void python_threads_clear(struct python_threads *threads)
{
    g_clear_pointer(&threads->by_tid, g_hash_table_unref);
    g_clear_pointer(&threads->by_handle, g_hash_table_unref);
}
