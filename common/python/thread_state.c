#include "common/python/thread_state.h"

enum { MOST_STATES = 1 << 16 }; /* a list that is being changed may lead anywhere */

static void take_state(const struct layout *layout, const uint8_t *bytes, uint64_t address,
                       struct thread_state *state)
{
    *state = (struct thread_state){
        .address = address,
        .interpreter = word_in(bytes, THREAD_INTERPRETER),
        .handle = word_in(bytes, layout->thread.id),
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
}

bool thread_state_read(const struct interpreter *python, struct reader *reader, uint64_t address,
                       uint64_t handle, struct thread_state *state)
{
    uint8_t bytes[THREAD_READ_SIZE];
    if (!address || !reader->read(reader, address, bytes, sizeof bytes))
        return false;
    take_state(&python->layout, bytes, address, state);
    return state->handle == handle;
}

/* The place on the machine's stack of its innermost evaluator; 0 if it runs nothing. Where there is
 * no such mark, they all tie. */
static uint64_t innermost_mark(const struct layout *layout, struct reader *reader,
                               const struct thread_state *state)
{
    if (layout->pairing == PAIR_BY_COUNT)
        return state->top != 0;
    if (layout->pairing == PAIR_BY_CFRAME)
        return reader_copy_word(reader, state->top + layout->cframe.frame) ? state->top : 0;
    uint64_t frame = state->top;
    for (uint32_t steps = 0; frame && frame != state->base_frame && steps < MOST_STATES; steps++) {
        if ((uint8_t)reader_copy_word(reader, frame + layout->frame.owner) >= OWNED_BY_EVALUATOR)
            return frame;
        frame = reader_copy_word(reader, frame + layout->frame.previous);
    }
    return 0;
}

void thread_states_visit(const struct interpreter *python, struct reader *reader,
                         state_visitor *visit, void *context)
{
    const struct layout *layout = &python->layout;
    uint32_t steps = 0;
    for (uint64_t interpreter =
             reader_copy_word(reader, python->runtime + layout->runtime.interpreters);
         interpreter && steps++ < MOST_STATES;
         interpreter = reader_copy_word(reader, interpreter + layout->interpreter.next)) {
        uint8_t bytes[THREAD_READ_SIZE];
        for (uint64_t address = reader_copy_word(reader, interpreter + layout->interpreter.threads);
             address && steps++ < MOST_STATES && reader->read(reader, address, bytes, sizeof bytes);
             address = word_in(bytes, THREAD_NEXT)) {
            struct thread_state state;
            take_state(layout, bytes, address, &state);
            if (!visit(&state, context))
                break;
        }
    }
}

struct search {
    const struct layout *layout;
    struct reader *reader;
    uint64_t handle, best, best_mark;
};

/* The newest wins a tie. */
static bool consider(const struct thread_state *state, void *context)
{
    struct search *search = context;
    const uint64_t mark =
        state->handle == search->handle ? innermost_mark(search->layout, search->reader, state) : 0;
    if (mark && mark < search->best_mark) {
        search->best = state->address;
        search->best_mark = mark;
    }
    return !mark;
}

uint64_t thread_state_search(const struct interpreter *python, struct reader *reader,
                             uint64_t handle)
{
    struct search search = {&python->layout, reader, handle, .best_mark = UINT64_MAX};
    thread_states_visit(python, reader, consider, &search);
    return search.best;
}
