/* From 3.11 on, each evaluator has a mark on the machine stack: a cframe, or an entry frame. */
#include "common/format/python_format.h"
#include "common/python/pairing.h"

enum {
    START_UP_CODE = 1024, /* bytes at an evaluator's start, in which it sets itself up */
    CHUNK_HEADER = 32,    /* at most, before the first frame in a chunk */
    CHUNK_ALIGNMENT = 4096,
};

/* Where a walk along the chain stands. */
struct trail {
    uint64_t frame;
    uint64_t cframe, outer_cframe; /* of that frame's evaluator, and of the next */
};

/* The machine frame, at or outside `from`, whose part of the stack has that address. A walk that
 * guesses its way out of Python's own generated code can pass over the evaluator, and the
 * interpreter's next frame then stands in for that. */
static uint32_t holder_of(const struct chain_source *source, uint64_t mark, uint32_t from)
{
    const struct stack *stack = source->stack;
    if (!source->registers && mark < stack->stack_pointers[0])
        return INSIDE_WALK;
    bool is_passed = false;
    for (uint32_t i = from == INSIDE_WALK ? 0 : from; i + 1 < stack->depth; i++) {
        is_passed |= mark >= stack->stack_pointers[i] && mark < stack->stack_pointers[i + 1];
        if (is_passed && is_in_interpreter(source->python, stack->frames[i]))
            return i;
        if (is_passed && !stack->has_guessed)
            break;
    }
    return BEYOND_WALK;
}

static uint64_t frame_in(const struct chain_source *source, uint64_t cframe)
{
    return reader_word(source->reader, cframe + source->python->layout.cframe.frame);
}

static uint64_t cframe_outside(const struct chain_source *source, uint64_t cframe)
{
    return reader_word(source->reader, cframe + source->python->layout.cframe.previous);
}

/* Adds the frames up to the end of a run, and gives the mark that its evaluator has on the machine
 * stack, or 0 if the chain ends first. False if they make no sense. */
static bool follow_run(const struct chain_source *source, struct trail *trail,
                       struct python_chain *chain, uint64_t *mark)
{
    const bool has_cframes = source->python->layout.pairing == PAIR_BY_CFRAME;
    const uint64_t end = has_cframes ? frame_in(source, trail->outer_cframe) : 0;
    *mark = 0;
    while (trail->frame && trail->frame != source->state.base_frame &&
           chain->count < MAX_PYTHON_DEPTH) {
        struct python_frame *frame = &chain->frames[chain->count];
        if (chain_loops_at(chain, trail->frame) ||
            !frame_read(&source->python->layout, source->reader, trail->frame, frame))
            return false;
        frame->evaluator = BEYOND_WALK;
        chain->count += !frame->is_dummy;
        trail->frame = frame->previous;
        if (frame->is_dummy || (has_cframes && frame->previous == end)) {
            *mark = frame->is_dummy ? frame->address : trail->cframe;
            return frame->is_entry && (!has_cframes || frame->previous == end);
        }
    }
    return true;
}

/* Gives the evaluator of its first run. With `is_one_run` it goes no further. */
static bool follow_marks(const struct chain_source *source, struct trail trail, bool is_one_run,
                         struct python_chain *chain, uint32_t *first_holder)
{
    const bool is_proven = source->stack->status == WALK_WHOLE;
    uint32_t holder = 0;
    uint64_t mark = 0;
    *first_holder = BEYOND_WALK;
    chain->count = 0;
    for (uint32_t runs = 0; runs < MAX_PYTHON_DEPTH && !(runs && is_one_run); runs++) {
        const uint32_t first = chain->count;
        if (!follow_run(source, &trail, chain, &mark))
            return false;
        if (!mark && chain->count == MAX_PYTHON_DEPTH) /* the run is cut short */
            mark = trail.cframe;
        if (!mark) /* a frame without an evaluator is outermost only if C code has pushed it */
            return chain->count == first || chain->count == MAX_PYTHON_DEPTH ||
                   next_evaluator(source, runs ? holder + 1 : 0) == BEYOND_WALK;
        const uint32_t found = holder_of(source, mark, holder);
        if (is_proven &&
            (found == BEYOND_WALK || (runs && found == holder && found != INSIDE_WALK)))
            return false;
        holder = found == BEYOND_WALK ? holder : found;
        *first_holder = runs ? *first_holder : found;
        for (uint32_t i = first; i < chain->count; i++)
            chain->frames[i].evaluator = found;
        if (chain->count == MAX_PYTHON_DEPTH)
            return true;
        if (trail.cframe) {
            trail.cframe = trail.outer_cframe;
            trail.outer_cframe = cframe_outside(source, trail.cframe);
        }
    }
    return is_one_run;
}

/* A thread's frames lie end to end in chunks, and generators' lie elsewhere. */
static bool lies_under(const struct chain_source *source, const struct python_frame *frame,
                       uint64_t above)
{
    struct python_code code;
    return frame_read_code(source->python, source->reader, frame, &code) && code.has_begun &&
           (!frame->is_in_chunk || !above || above % CHUNK_ALIGNMENT <= CHUNK_HEADER ||
            frame->address + code.frame_size == above);
}

/* What a frame that has ended leaves behind can look like a caller, but lies in the wrong place. */
static bool is_packed(const struct chain_source *source, const struct python_chain *run,
                      const struct python_frame *top)
{
    enum { CHECKED = 3 };
    uint64_t above = top->is_in_chunk ? top->address : 0;
    for (uint32_t i = 0; i < run->count && i < CHECKED; i++) {
        const struct python_frame *frame = &run->frames[i];
        if (frame->address == top->address || !lies_under(source, frame, above))
            return false;
        above = frame->is_in_chunk ? frame->address : above;
    }
    return true;
}

/* A frame can be made the innermost before its link to its caller is stored, and a generator's link
 * can be cleared before it is left. The caller is then in a register. Its own callers may be in
 * others, so the longest run is the true one. Returns that caller, or 0. */
static uint64_t find_caller(const struct chain_source *source, struct trail trail,
                            const struct python_frame *top, struct python_chain *scratch)
{
    uint64_t best = 0;
    uint32_t longest = 0, holder;
    for (uint32_t i = 0; i <= REGISTER_COUNT; i++) {
        trail.frame = i ? source->registers->value[i - 1] : top->previous;
        if (trail.frame != best && follow_marks(source, trail, true, scratch, &holder) &&
            holder == 0 && (!best || scratch->count > longest) && is_packed(source, scratch, top)) {
            best = trail.frame;
            longest = scratch->count;
        }
    }
    return best;
}

/* An evaluator publishes its cframe before it has filled that in. But every evaluator has its own
 * at the same place in its machine frame. */
static uint64_t outer_cframe_by_place(const struct chain_source *source, uint64_t cframe)
{
    const uint64_t *stack_pointers = source->stack->stack_pointers;
    const uint32_t outer = next_evaluator(source, 1);
    if (outer != BEYOND_WALK && outer + 1 < source->stack->depth)
        return stack_pointers[outer + 1] - (stack_pointers[1] - cframe);
    return source->stack->status == WALK_WHOLE ? 0 : cframe_outside(source, cframe);
}

/* Whether its link to its caller is sure to have been stored. */
static bool is_under_way(const struct chain_source *source, const struct python_frame *frame)
{
    struct python_code code;
    return frame->is_dummy || (frame_read_code(source->python, source->reader, frame, &code) &&
                               code.has_begun && code.offset);
}

static struct trail trail_from_cframe(const struct chain_source *source, uint64_t cframe)
{
    return (struct trail){frame_in(source, cframe), cframe, cframe_outside(source, cframe)};
}

/* For an evaluator that the signal has interrupted, whose innermost frame is then in doubt. */
static bool follow_unsettled(const struct chain_source *source, struct trail trail,
                             struct python_chain *chain, uint32_t *holder)
{
    struct python_frame first;
    if (!frame_read(&source->python->layout, source->reader, trail.frame, &first))
        return !trail.cframe && follow_marks(source, trail, false, chain, holder);
    const bool is_dead = span_contains(&source->state.spare, first.address);
    if (!is_dead && is_under_way(source, &first) &&
        follow_marks(source, trail, false, chain, holder) && (!trail.cframe || *holder == 0))
        return true;
    const uint64_t caller = find_caller(source, trail, &first, chain);
    if (!caller && (is_dead || (trail.cframe && !first.is_entry)))
        return false;
    trail.frame = caller ? caller : trail.frame;
    chain->is_doubtful = !caller;
    return follow_marks(source, trail, false, chain, holder) && (!trail.cframe || *holder == 0);
}

void pair_by_marks(const struct chain_source *source, struct python_chain *chain)
{
    const struct interpreter *python = source->python;
    const uint64_t top = source->state.top, leaf = source->stack->frames[0];
    const bool has_cframes = python->layout.pairing == PAIR_BY_CFRAME;
    struct trail trail =
        has_cframes ? trail_from_cframe(source, top) : (struct trail){.frame = top};
    const bool is_unsettled = source->registers && is_in_evaluator(python, leaf) &&
                              (!has_cframes || holder_of(source, top, 0) == 0),
               is_starting =
                   has_cframes && is_unsettled && leaf - python->evaluator.address < START_UP_CODE;
    if (is_starting)
        trail.outer_cframe = outer_cframe_by_place(source, top);
    uint32_t holder = 0;
    chain->is_sound = is_unsettled ? follow_unsettled(source, trail, chain, &holder)
                                   : follow_marks(source, trail, false, chain, &holder);
    if (!chain->is_sound) {
        chain->flags |= is_starting ? 0 : PYTHON_LACKS_INNER;
        chain->is_sound =
            has_cframes && follow_marks(source, trail_from_cframe(source, trail.outer_cframe),
                                        false, chain, &holder);
    }
    chain->count = chain->is_sound ? chain->count : 0;
    chain->unpaired =
        chain->is_sound && holder != INSIDE_WALK ? evaluators_before(source, holder) : 0;
}
