#include "collector/wall/java_anchors.h"

enum { WORD = 8, MOST_THREADS = 1 << 16 };

struct known_thread {
    uint64_t address;           /* or 0 */
    uint64_t list, list_length; /* that it was not in */
};

static bool has_stack_at(const struct hotspot *jvm, uint64_t thread, uint64_t sp)
{
    return thread && hotspot_fetch(jvm, thread + jvm->thread_stack_end, WORD) - sp - 1 <
                         hotspot_fetch(jvm, thread + jvm->thread_stack_size, WORD);
}

/* The JVM makes a new list for each change, with the newest thread last. */
static void search(const struct hotspot *jvm, uint64_t sp, struct known_thread *known)
{
    const uint64_t list = hotspot_fetch(jvm, jvm->thread_list, WORD),
                   length = hotspot_fetch(jvm, list + jvm->list_length, 4),
                   array = hotspot_fetch(jvm, list + jvm->list_threads, WORD);
    if (!known->address && list == known->list && length == known->list_length)
        return;
    *known = (struct known_thread){0, list, length};
    for (uint64_t i = MIN(length, MOST_THREADS); i-- && !known->address;) {
        const uint64_t thread = hotspot_fetch(jvm, array + i * WORD, WORD);
        known->address = has_stack_at(jvm, thread, sp) ? thread : 0;
    }
}

struct frame_place java_anchor_of(const struct hotspot *jvm, GHashTable *threads, pid_t tid,
                                  uint64_t sp)
{
    struct known_thread *known = g_hash_table_lookup(threads, GINT_TO_POINTER(tid));
    if (!known) {
        if (g_hash_table_size(threads) == MOST_THREADS)
            g_hash_table_remove_all(threads);
        known = g_new0(struct known_thread, 1);
        g_hash_table_insert(threads, GINT_TO_POINTER(tid), known);
    }
    if (!has_stack_at(jvm, known->address, sp))
        search(jvm, sp, known);
    const uint64_t anchor = known->address + jvm->thread_anchor,
                   last_sp = known->address ? hotspot_fetch(jvm, anchor + jvm->anchor_sp, WORD) : 0;
    if (last_sp < sp)
        return (struct frame_place){0};
    const uint64_t pc = hotspot_fetch(jvm, anchor + jvm->anchor_pc, WORD);
    return (struct frame_place){pc ? pc : hotspot_fetch(jvm, last_sp - WORD, WORD), last_sp,
                                hotspot_fetch(jvm, anchor + jvm->anchor_fp, WORD)};
}
