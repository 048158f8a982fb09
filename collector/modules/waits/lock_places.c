#include "collector/modules/waits/lock_places.h"

#include "collector/runtime/memory.h"
#include "collector/wrappers/recorder_state.h"

enum { KNOWN_PAGES = 256 };

static _Atomic uint64_t known[KNOWN_PAGES]; /* a page's address plus its place */
static _Atomic uint64_t known_unloads;

void lock_places_forget(void)
{
    for (size_t i = 0; i < KNOWN_PAGES; i++)
        atomic_store_explicit(&known[i], 0, memory_order_relaxed);
}

/* Replaces the address by its place. Shared memory counts as a mapping, even without a file. */
static void look_up(struct thread *thread, void *word)
{
    const uint64_t address = *(uint64_t *)word;
    const enum data_place place = data_place_of(&thread->regions, address, runtime_now());
    *(uint64_t *)word =
        place == PLACE_HEAP && data_is_shared(&thread->regions, address) ? PLACE_MAPPING : place;
}

enum data_place lock_place(const void *lock)
{
    const uint64_t address = (uintptr_t)lock, page = address - address % SMALLEST_PAGE;
    if (!lock || !current_thread)
        return PLACE_UNKNOWN;
    if (thread_stack_holds(current_thread, address))
        return PLACE_STACK;
    if (known_unloads != objects_unloads()) {
        known_unloads = objects_unloads();
        lock_places_forget();
    }
    _Atomic uint64_t *const entry = &known[mix64(page) % KNOWN_PAGES];
    uint64_t place = *entry - page;
    if (place > PLACE_MAPPING) {
        place = address;
        recorder_run_blocked(look_up, &place);
        place = place > PLACE_MAPPING ? PLACE_UNKNOWN : place;
        *entry = place == PLACE_UNKNOWN ? 0 : page + place;
    }
    return (enum data_place)place;
}
