#include "collector/modules/python/gil.h"

#include "collector/runtime/loaded_symbols.h"

#include <pthread.h>
#include <stdatomic.h>

enum { WAITER_SHIFT = 3 }; /* glibc counts a condition's waiters above its flags */

/* glibc has moved that count, also within a release. It is in the one word that a flag shows in. */
static uint32_t waiters_offset(void)
{
    static atomic_bool has_tried;
    static atomic_uint offset;
    if (has_tried || atomic_exchange(&has_tried, true))
        return offset;
    __typeof__(pthread_condattr_setpshared) *const share =
        symbol_after_ours("pthread_condattr_setpshared");
    __typeof__(pthread_cond_init) *const init =
        share ? loaded_symbol(SCOPE_VERSIONED, "pthread_cond_init", NULL).address : NULL;
    pthread_condattr_t shared = {0};
    pthread_cond_t trial;
    if (init && !share(&shared, PTHREAD_PROCESS_SHARED) && !init(&trial, &shared))
        for (uint32_t at = 0; at < sizeof trial; at += sizeof(int32_t))
            if (int_in((const uint8_t *)&trial, at))
                offset = at;
    return offset;
}

bool gil_is_awaited_from(const struct interpreter *python, struct reader *reader,
                         const struct thread_state *state)
{
    const struct layout *layout = &python->layout;
    if (!state->has_siblings || !waiters_offset())
        return false;
    const uint64_t address =
        layout->runtime.gil
            ? python->runtime + layout->runtime.gil
            : reader_word(reader, state->interpreter + layout->interpreter.gil_pointer);
    /* A thread that is made to hand the lock over waits on a second condition first. */
    const uint32_t condition = layout->gil.condition,
                   handover = condition + sizeof(pthread_cond_t) + sizeof(pthread_mutex_t);
    const uint8_t *gil = reader_view(reader, address, handover + sizeof(pthread_cond_t));
    return gil && int_in(gil, layout->gil.is_locked) > 0 &&
           word_in(gil, layout->gil.holder) == state->address &&
           (int_in(gil, condition + waiters_offset()) | int_in(gil, handover + waiters_offset())) >>
               WAITER_SHIFT;
}
