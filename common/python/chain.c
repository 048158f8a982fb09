#include "common/format/python_format.h"
#include "common/python/pairing.h"

uint32_t next_evaluator(const struct chain_source *source, uint32_t from)
{
    for (uint32_t i = from; i < source->stack->depth; i++)
        if (is_in_evaluator(source->python, source->stack->frames[i]))
            return i;
    return BEYOND_WALK;
}

uint32_t evaluators_before(const struct chain_source *source, uint32_t limit)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < source->stack->depth && i < limit; i++)
        count += is_in_evaluator(source->python, source->stack->frames[i]);
    return count;
}

/* Those were changing while they were read, and may have led the walk astray. */
static void drop_frames_inside(const struct chain_source *source, struct python_chain *chain)
{
    uint32_t inside = 0;
    for (uint32_t i = 0; i < chain->count; i++)
        inside = chain->frames[i].evaluator == INSIDE_WALK ? i + 1 : inside;
    chain->count -= inside;
    if (inside)
        __builtin_memmove(chain->frames, chain->frames + inside,
                          chain->count * sizeof *chain->frames);
    chain->unpaired =
        evaluators_before(source, chain->count ? chain->frames->evaluator : BEYOND_WALK);
    const bool has_ended_frame = source->python->layout.pairing == PAIR_BY_COUNT && chain->count &&
                                 !chain->frames[chain->count - 1].is_running;
    if (chain->is_sound && !chain->unpaired && !has_ended_frame &&
        !(chain->flags & PYTHON_LACKS_INNER))
        return;
    chain->count = 0;
    chain->flags = PYTHON_LACKS_INNER;
    chain->is_sound = false;
}

void chain_follow(const struct chain_source *source, struct python_chain *chain)
{
    chain->count = chain->flags = 0;
    chain->is_doubtful = false;
    if (source->python->layout.pairing == PAIR_BY_COUNT)
        pair_by_count(source, chain);
    else
        pair_by_marks(source, chain);
    chain->flags |= chain->count == MAX_PYTHON_DEPTH ? PYTHON_LACKS_OUTER : 0;
    if (!source->registers)
        drop_frames_inside(source, chain);
}
