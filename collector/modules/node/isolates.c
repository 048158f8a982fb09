/* Asks each of node's isolates to report its code to us.
 *
 * V8's flags for perf would be simpler. But any flag changes a hash by which V8 accepts snapshots
 * and cached code, so the program would run differently, or not at all.
 *
 * Nothing tells us of a new isolate, and V8 takes the request only between two steps of JavaScript.
 * So when V8 maps memory for an isolate that we do not know, we ask for an interrupt there. */
#include "collector/modules/node/code_log.h"
#include "collector/modules/node/code_map.h"
#include "collector/modules/node/frames.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/sampler.h"
#include "collector/runtime/thread.h"

#include <errno.h>

enum { MAX_ISOLATES = 1024 };

/* An entry is freed when its thread ends, since the next isolate may get the same address. */
static struct entry {
    struct isolate *_Atomic isolate;
    uint32_t number;
    const struct thread *_Atomic thread;
} entries[MAX_ISOLATES];
static atomic_uint entries_used, isolate_count;

static const struct code_object *node_code; /* NULL while the module is off */

static struct entry *entry_of(const struct isolate *isolate)
{
    for (uint32_t i = 0; i < entries_used; i++)
        if (entries[i].isolate == isolate)
            return &entries[i];
    return NULL;
}

static bool add_entry(struct isolate *isolate)
{
    for (uint32_t i = 0; i < MAX_ISOLATES; i++) {
        if (!atomic_compare_exchange_strong(&entries[i].isolate, &(struct isolate *){NULL},
                                            isolate))
            continue;
        entries[i].number = ++isolate_count;
        entries[i].thread = current_thread;
        for (uint32_t used = entries_used;
             used <= i && !atomic_compare_exchange_weak(&entries_used, &used, i + 1);)
            continue;
        return true;
    }
    return false;
}

static void on_code_event(const struct code_event *event)
{
    if (event->type > EVENT_MOVED)
        return;
    const enum code_news news = code_map_add(event);
    const struct entry *entry = event->isolate ? entry_of(event->isolate) : NULL;
    if (news != NEWS_OF_NOTHING)
        code_log_write(event, entry && news == NEWS_OF_CODE ? entry->number : 0);
}

static void on_interrupt(struct isolate *isolate, void *unused)
{
    (void)unused;
    if (!entry_of(isolate) && add_entry(isolate))
        code_map_list_isolate(isolate, on_code_event);
}

/* V8 forgets a request that comes too early, so we repeat it until it is answered. */
static void greet_isolate(void)
{
    const int error = errno;
    struct isolate *isolate = v8.current_isolate();
    if (isolate && !entry_of(isolate))
        v8.request_interrupt(isolate, on_interrupt, NULL);
    errno = error;
}

/* The request allocates, so the caller must not be an allocator that was preloaded. */
static void after_mmap(const void *caller, void *address, size_t size, int protection, int flags)
{
    (void)address, (void)size, (void)protection, (void)flags;
    if (node_code && runtime_is_recording() && code_object_text(node_code, (uintptr_t)caller))
        greet_isolate();
}

/* A worker may get all its memory from a pool. A thread that was interrupted in V8's builtins or in
 * its generated code holds no lock, so the request is safe there even in a signal handler. */
static bool describe(struct thread *thread, const ucontext_t *context, struct walk_target *target,
                     struct language_stack *stack)
{
    if (code_map_kind(target, context_pc(context)))
        greet_isolate();
    return v8_frames_describe(thread, stack);
}

static void start(void)
{
    const enum engine_support support =
        runtime.control->has_javascript_stacks ? v8_find() : ENGINE_ABSENT;
    if (support == ENGINE_UNUSABLE)
        runtime_note(NOTE_UNUSABLE_V8, 0);
    if (support != ENGINE_USABLE || !code_log_start())
        return;
    if (!v8.has_layout)
        runtime_note(NOTE_UNKNOWN_V8, 0);
    node_code = code_map_start();
    sampler_use_stepper(v8_frames_step);
    languages_enable(LANGUAGE_NODE, describe);
}

static void thread_end(struct thread *thread, bool is_final)
{
    for (uint32_t i = 0; i < entries_used && is_final; i++) {
        if (entries[i].thread == thread) {
            entries[i].thread = NULL;
            entries[i].isolate = NULL;
        }
    }
}

REGISTER_MODULE(.start = start, .thread_end = thread_end, .after_fork = code_log_after_fork,
                .after_mmap = after_mmap);
