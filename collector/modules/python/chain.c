#include "collector/modules/python/pairing.h"
#include "common/format/python_format.h"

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

static void drop_frames_inside(struct python_chain *chain)
{
    uint32_t inside = 0;
    for (uint32_t i = 0; i < chain->count; i++)
        inside = chain->frames[i].evaluator == INSIDE_WALK ? i + 1 : inside;
    chain->count -= inside;
    if (inside)
        __builtin_memmove(chain->frames, chain->frames + inside,
                          chain->count * sizeof *chain->frames);
}

void chain_follow(const struct chain_source *source, struct python_chain *chain)
{
    chain->count = chain->flags = 0;
    if (source->python->layout.pairing == PAIR_BY_COUNT)
        pair_by_count(source, chain);
    else
        pair_by_marks(source, chain);
    chain->flags |= chain->count == MAX_PYTHON_DEPTH ? PYTHON_LACKS_OUTER : 0;
    if (!source->registers)
        drop_frames_inside(chain);
}
