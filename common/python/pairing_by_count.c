/* Before 3.11, an evaluator runs one frame. But the innermost has none while it starts or ends, and
 * a generator's frame has none while an exception is thrown through it into another. */
#include "common/format/python_format.h"
#include "common/python/pairing.h"

/* Returns how many of them say that they are running. */
static uint32_t read_frames(const struct chain_source *source, struct python_chain *chain)
{
    uint32_t running = 0;
    uint64_t address = source->state.top;
    while (address && chain->count < MAX_PYTHON_DEPTH && !chain_loops_at(chain, address) &&
           frame_read(&source->python->layout, source->reader, address,
                      &chain->frames[chain->count])) {
        running += chain->frames[chain->count].is_running;
        address = chain->frames[chain->count++].previous;
    }
    chain->is_sound = !address || chain->count == MAX_PYTHON_DEPTH;
    chain->flags |= address ? PYTHON_LACKS_OUTER : 0;
    return running;
}

void pair_by_count(const struct chain_source *source, struct python_chain *chain)
{
    const uint32_t running = read_frames(source, chain),
                   evaluators = evaluators_before(source, BEYOND_WALK);
    /* 3.9 does not link a frame that is thrown through to its caller. */
    const bool is_cut =
        chain->count && !chain->frames[chain->count - 1].is_running && evaluators > chain->count;
    /* The frames' own flags lag, so they are used only if the counts disagree. */
    const bool pairs_all =
        !is_cut && (evaluators == chain->count || evaluators == chain->count + 1);
    const uint32_t paired = pairs_all ? chain->count : running;
    chain->flags |= is_cut ? PYTHON_LACKS_OUTER : 0;
    chain->unpaired = (uint32_t)excess(evaluators, paired);

    const bool is_whole_outer_part = !source->registers && source->stack->status <= WALK_GUESSED;
    uint64_t inside = is_whole_outer_part ? excess(paired, evaluators) : 0;
    uint32_t evaluator = next_evaluator(source, 0);
    if (chain->unpaired == 1 && !is_cut)
        evaluator = next_evaluator(source, evaluator + 1);
    for (uint32_t i = 0; i < chain->count; i++) {
        chain->frames[i].evaluator = inside ? INSIDE_WALK : evaluator;
        if (!pairs_all && !chain->frames[i].is_running)
            continue;
        if (inside)
            inside--;
        else if (evaluator != BEYOND_WALK)
            evaluator = next_evaluator(source, evaluator + 1);
    }
}
