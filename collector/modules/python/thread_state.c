#include "collector/modules/python/thread_state.h"

#include "collector/runtime/loaded_symbols.h"
#include "collector/runtime/memory.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MOST_STATES = 1 << 16, /* a list that is being changed may lead anywhere */
    WAITER_SHIFT = 3,      /* glibc counts a condition's waiters above its flags */
};

static uint64_t copy_word(uint64_t address)
{
    uint64_t word;
    return memory_read(address, &word, sizeof word) ? word : 0;
}

static bool take_state(const struct layout *layout, const uint8_t *bytes, uint64_t address,
                       uint64_t handle, struct thread_state *state)
{
    *state = (struct thread_state){
        .address = address,
        .interpreter = word_in(bytes, THREAD_INTERPRETER),
        .top = word_in(bytes, layout->thread.top),
        .base_frame = layout->thread.base_frame ? word_in(bytes, layout->thread.base_frame) : 0,
        .has_siblings = word_in(bytes, THREAD_PREVIOUS) || word_in(bytes, THREAD_NEXT)};
    const uint8_t *chunk = bytes + layout->thread.chunk;
    const uint64_t start = word_in(chunk, 0), top = word_in(chunk, CHUNK_TOP),
                   end = word_in(chunk, CHUNK_END);
    /* The three are not replaced at once. */
    if (layout->thread.chunk && end - start == USUAL_CHUNK && top - start <= USUAL_CHUNK) {
        state->frames = (struct span){NULL, start, top - start};
        state->spare = (struct span){NULL, top, end - top};
    }
    return word_in(bytes, layout->thread.id) == handle;
}

bool thread_state_read(const struct interpreter *python, uint64_t address, uint64_t handle,
                       struct thread_state *state)
{
    uint8_t bytes[THREAD_READ_SIZE];
    return address && memory_read(address, bytes, sizeof bytes) &&
           take_state(&python->layout, bytes, address, handle, state);
}

/* The place on the machine's stack of its innermost evaluator; 0 if it runs nothing. Where there is
 * no such mark, they all tie. */
static uint64_t innermost_mark(const struct layout *layout, const struct thread_state *state)
{
    if (layout->pairing == PAIR_BY_COUNT)
        return state->top != 0;
    if (layout->pairing == PAIR_BY_CFRAME)
        return copy_word(state->top + layout->cframe.frame) ? state->top : 0;
    uint64_t frame = state->top;
    for (uint32_t steps = 0; frame && frame != state->base_frame && steps < MOST_STATES; steps++) {
        if ((uint8_t)copy_word(frame + layout->frame.owner) >= OWNED_BY_EVALUATOR)
            return frame;
        frame = copy_word(frame + layout->frame.previous);
    }
    return 0;
}

/* The lists begin with the newest, which wins a tie. */
uint64_t thread_state_search(const struct interpreter *python, uint64_t handle)
{
    const struct layout *layout = &python->layout;
    uint64_t best = 0, best_mark = UINT64_MAX;
    uint32_t steps = 0;
    for (uint64_t interpreter = copy_word(python->runtime + layout->runtime.interpreters);
         interpreter && steps++ < MOST_STATES;
         interpreter = copy_word(interpreter + layout->interpreter.next)) {
        uint8_t bytes[THREAD_READ_SIZE];
        uint64_t mark = 0;
        for (uint64_t address = copy_word(interpreter + layout->interpreter.threads);
             address && !mark && steps++ < MOST_STATES && memory_read(address, bytes, sizeof bytes);
             address = word_in(bytes, THREAD_NEXT)) {
            struct thread_state state;
            mark = take_state(layout, bytes, address, handle, &state)
                       ? innermost_mark(layout, &state)
                       : 0;
            if (mark && mark < best_mark) {
                best = address;
                best_mark = mark;
            }
        }
    }
    return best;
}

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

bool thread_state_keeps_others_waiting(const struct interpreter *python, struct reader *reader,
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
