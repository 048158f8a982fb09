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

/* The next isolate may get the same address, so an entry is freed when its range of code is
 * unmapped, or when its thread ends. Under --jitless it has no such range. */
static struct entry {
    struct isolate *_Atomic isolate;
    uint32_t number;
    const struct thread *_Atomic thread;
    _Atomic uint64_t code_start;
    size_t code_size;
    struct span builtins_copy;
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

/* NULL if it is not known. */
static const struct entry *enter(const struct isolate *isolate)
{
    const struct entry *entry = isolate ? entry_of(isolate) : NULL;
    if (entry && entry->builtins_copy.size)
        builtins_copy = entry->builtins_copy;
    return entry;
}

static void free_entry(struct entry *entry)
{
    entry->code_start = 0;
    entry->builtins_copy = (struct span){0};
    entry->thread = NULL;
    entry->isolate = NULL;
}

static struct entry *add_entry(struct isolate *isolate)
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
        return &entries[i];
    }
    return NULL;
}

static void on_code_event(const struct code_event *event)
{
    if (event->type > EVENT_MOVED)
        return;
    const struct entry *entry = enter(event->isolate);
    const enum code_news news = code_map_add(event);
    if (news != NEWS_OF_NOTHING)
        code_log_write(event, entry && news == NEWS_OF_CODE ? entry->number : 0);
}

static void on_interrupt(struct isolate *isolate, void *unused)
{
    (void)unused;
    struct entry *entry = entry_of(isolate) ? NULL : add_entry(isolate);
    if (!entry)
        return;
    uint64_t start = 0;
    v8.find_code_range(isolate, &start, &entry->code_size);
    entry->code_start = start;
    code_map_list_isolate(isolate, on_code_event);
    entry->builtins_copy = builtins_copy;
}

/* V8 forgets a request that comes too early, so we repeat it until it is answered. */
static void greet_isolate(void)
{
    const int error = errno;
    struct isolate *isolate = v8.current_isolate();
    if (isolate && !enter(isolate))
        v8.request_interrupt(isolate, on_interrupt, NULL);
    errno = error;
}

/* The request allocates, so the caller must not be an allocator that was preloaded. V8 begins by
 * reserving memory, and must not be called before: during the mappings of --use-largepages, even
 * its code is gone for a moment. */
static void after_mmap(const void *caller, void *address, size_t size, int protection, int flags)
{
    static atomic_bool has_v8_begun;
    (void)address, (void)size, (void)flags;
    if (!node_code || !code_object_text(node_code, (uintptr_t)caller))
        return;
    if (protection == PROT_NONE)
        has_v8_begun = true;
    if (has_v8_begun && runtime_is_recording())
        greet_isolate();
}

static void before_munmap(void *address, size_t size)
{
    for (uint32_t i = 0; i < entries_used; i++)
        if (entries[i].code_start && entries[i].code_start - (uintptr_t)address < size &&
            entries[i].code_size <= size)
            free_entry(&entries[i]);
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
    sampler_use_stepper(LANGUAGE_NODE, v8_frames_step);
    languages_enable(LANGUAGE_NODE, describe);
}

static void thread_end(struct thread *thread, bool is_final)
{
    for (uint32_t i = 0; i < entries_used && is_final; i++)
        if (entries[i].thread == thread)
            free_entry(&entries[i]);
}

REGISTER_MODULE(.start = start, .thread_end = thread_end, .after_fork = code_log_after_fork,
                .after_mmap = after_mmap, .before_munmap = before_munmap);
