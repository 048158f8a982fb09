#include "collector/runtime/watch_loops.h"

enum {
    /* So many without a familiar place end a loop. Fewer may be a rare branch of it. */
    STRANGE_ACCESSES = 200,
    STRANGE_SAMPLES = 3,
    MOST_BRIEF_VISITS = 3,
    BITS_PER_PLACE = 3,
};
_Static_assert(PLACE_SET_WORDS * 64 == UINT8_MAX + 1, "a byte of the hash picks a bit");

static struct place_set set_of(uint64_t place)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15), spread = place * golden_ratio,
                   hash = (spread ^ spread >> 32) * golden_ratio;
    struct place_set set = {0};
    for (uint32_t i = 1; i <= BITS_PER_PLACE; i++) {
        const uint8_t bit = (uint8_t)(hash >> (64 - 8 * i));
        set.bits[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    return set;
}

static bool includes(const struct place_set *set, const struct place_set *part)
{
    for (uint32_t i = 0; i < PLACE_SET_WORDS; i++)
        if (part->bits[i] & ~set->bits[i])
            return false;
    return true;
}

static void add_all(struct place_set *set, const struct place_set *more)
{
    for (uint32_t i = 0; i < PLACE_SET_WORDS; i++)
        set->bits[i] |= more->bits[i];
}

/* An account in which no rest has ended holds nothing worth keeping, so it is free. */
static void enter_loop(struct watch_loops *loops, const struct place_set *place)
{
    struct watch_loop *loop = loops->all;
    while (loop < &loops->all[MOST_WATCH_LOOPS - 1] && loop->rest_limit &&
           !includes(&loop->places, place))
        loop++;
    if (!loop->rest_limit)
        *loop = (struct watch_loop){0};
    add_all(&loop->places, &loops->strange);
    loops->familiar = loop->places;
    loops->current = (uint32_t)(loop - loops->all);
    loops->brief_visits++;
}

enum loop_verdict watch_loops_see(struct watch_loops *loops, uint64_t place, uint64_t accesses)
{
    const struct place_set here = set_of(place);
    const bool is_familiar = includes(&loops->familiar, &here);
    add_all(&loops->strange, &here);
    loops->strange_samples++;
    loops->strange_accesses += accesses;
    if (!is_familiar &&
        (loops->strange_samples < STRANGE_SAMPLES || loops->strange_accesses < STRANGE_ACCESSES))
        return LOOP_IN_DOUBT;
    const bool is_same = is_familiar || loops->brief_visits > MOST_BRIEF_VISITS;
    /* A loop with many places also takes a while to become familiar, but does not dwell at one. */
    current_loop(loops)->is_mixed |= is_same && !is_familiar && includes(&here, &loops->strange);
    if (is_same)
        add_all(&loops->familiar, &loops->strange);
    else
        enter_loop(loops, &here);
    loops->strange = (struct place_set){0};
    loops->strange_samples = loops->strange_accesses = 0;
    return is_same ? LOOP_SAME : LOOP_CHANGED;
}

uint64_t watch_loops_context(const struct stack *stack)
{
    struct place_set seen = {0};
    uint64_t context = 0;
    for (uint32_t i = 1; i < stack->depth; i++) {
        const struct place_set caller = set_of(stack->frames[i]);
        context += includes(&seen, &caller) ? 0 : mix64(stack->frames[i]);
        add_all(&seen, &caller);
    }
    return context;
}
