#include "common/copies/copy_late.h"

#include "common/copies/copy_trials.h"

enum {
    CONCLUSIVE_LEAD = 16,
    MOST_RETURNS_SINCE = 3, /* the event, as is assumed */
    LONGEST_CYCLE = 16,     /* frames of a recursion */
    LEARNED_CALLS = 4,      /* from each stack */
};

enum outcome {
    WALK_NONE,     /* nothing fits */
    WALK_DOUBTFUL, /* what fits may be another moment's */
    WALK_TRUSTED,
};

static enum outcome trusted_if(bool is_beyond_doubt)
{
    return is_beyond_doubt ? WALK_TRUSTED : WALK_DOUBTFUL;
}

static uint32_t count_repeats(const struct stack *stack, uint32_t inner,
                              const struct span *function)
{
    uint32_t repeats = 0;
    for (uint32_t i = inner + 1; i < MIN(stack->depth, inner + LONGEST_CYCLE); i++)
        repeats += span_contains(function, stack->frames[i] - 1);
    return repeats;
}

/* From frame `first`, outwards. */
static void learn_calls(const struct search *search, struct known_calls *known, uint32_t first)
{
    const struct stack *stack = search->stack;
    const uint32_t end = stack->has_guessed ? 0 : MIN(stack->depth, first + LEARNED_CALLS + 1);
    for (uint32_t i = first; i + 1 < end; i++) {
        const struct span function = function_at(&search->code, stack->frames[i] - 1);
        known_add_call(known, stack->frames[i + 1], function.address);
        if (count_repeats(stack, i, &function))
            known_add_recursion(known, function.address);
    }
}

/* By the code, or by what that call has always done. */
static bool surely_leads_to(const struct search *search, const struct known_calls *known,
                            uint64_t frame, uint64_t return_address)
{
    return known_has_call(known, return_address, function_at(&search->code, frame - 1).address) ||
           fit_of_call(&search->code, frame, return_address) == FIT_SURELY;
}

/* Whether the event's function can call itself. Its frames of different times then fit each other.
 */
static bool is_recursive(const struct search *search, struct known_calls *known)
{
    const struct span *function = &search->function;
    const uint32_t repeats = count_repeats(search->stack, 0, function);
    if (repeats > 1) /* one may come of a wrong walk */
        known_add_recursion(known, function->address);
    return repeats || (function->size && known_has_recursion(known, function->address));
}

/* Whether the stack's return addresses are the event's, or calls of the same functions. One that
 * the thread may have used since could be a later call's, unless it surely leads to the frame
 * below. `distance` is from the event to the first return. */
static bool is_undisturbed(const struct search *search, const struct late_sample *sample,
                           uint32_t lag, uint32_t distance)
{
    const struct stack *stack = search->stack;
    if (distance <= lag && is_recursive(search, sample->known))
        return false;
    /* Above the interrupt's stack pointer, no frame has been left. */
    const uint32_t most = evidence_shows_late_registers(sample->evidence) ? 1 : MOST_RETURNS_SINCE;
    for (uint32_t i = 1; i <= most && i < stack->depth && distance <= lag; i++) {
        const uint64_t frame = stack->frames[i];
        if (frame == GUESS_MARK)
            break;
        if (!surely_leads_to(search, sample->known, stack->frames[i - 1], frame))
            return false;
        const struct span function = function_at(&search->code, frame - 1);
        /* To replace the next address, the thread must also make a call as deep again. */
        distance += 2 * look_ahead(&function, frame, lag - distance).to_exit;
    }
    return true;
}

/* For registers that may be the interrupt's, without its PC. `fit` is that of the walk at hand. */
static enum outcome walk_further_on(const struct search *search, const struct ahead *ahead,
                                    enum fit fit, bool *has_called)
{
    const struct candidates found = try_shifts(search, ahead, fit);
    *has_called = found.fit != FIT_SURELY && !found.has_other_caller && ahead->may_call &&
                  try_after_call(search);
    if (*has_called || !found.fit)
        return *has_called ? WALK_TRUSTED : WALK_NONE;
    if (found.place)
        try_within(search, found.place, 0);
    else if (fit != FIT_SURELY)
        try_from_event(search);
    return trusted_if(!found.disagree);
}

static enum outcome walk_from_event(const struct search *search, const struct late_sample *sample,
                                    uint32_t lag)
{
    const enum fit fit = try_from_event(search);
    if (search->event.flow == FLOW_RETURN)
        return fit ? trusted_if(lag <= 1) : WALK_NONE;
    struct ahead ahead = look_ahead(&search->function, search->next, lag);
    ahead.may_call |= search->event.flow == FLOW_CALL && (lag || !fit);
    const bool may_have_moved = !sample->interrupted_pc && (ahead.may_call || ahead.shift_count);
    bool has_called = false;
    enum outcome outcome = may_have_moved ? walk_further_on(search, &ahead, fit, &has_called)
                           : fit          ? WALK_TRUSTED
                                          : WALK_NONE;
    if (outcome == WALK_TRUSTED)
        outcome = trusted_if(!(may_have_moved && is_recursive(search, sample->known)) &&
                             (has_called || is_undisturbed(search, sample, lag, ahead.to_exit)));
    if (outcome == WALK_NONE)
        evidence_note_failure(sample->evidence,
                              look_ahead(&search->function, search->next, LONGEST_LAG - 1).to_exit);
    else
        evidence_note_walk(sample->evidence, !fit && outcome == WALK_TRUSTED);
    return outcome;
}

/* Whether the registers fit the interrupt's PC, on a machine where they seem to be its own. */
static bool walk_from_interrupt(const struct search *search, struct late_evidence *evidence,
                                uint64_t pc, enum outcome from_event)
{
    const bool fits = try_from(search, pc, 0);
    if (search->event.flow != FLOW_RETURN)
        evidence->for_interrupt += fits - (from_event != WALK_NONE);
    return fits && evidence->for_interrupt >= 0;
}

void walk_late_copy(const struct stack_copy *copy, struct late_sample sample, code_finder *find,
                    void *context, struct stack *stack)
{
    struct search search = {
        .copy = copy, .registers = copy_registers(copy), .code = {find, context}, .stack = stack};
    struct late_evidence *const evidence = sample.evidence;
    const uint64_t pc = search.registers.pc, interrupted = sample.interrupted_pc;
    const struct span *text = text_at(&search.code, pc);
    if (interrupted == pc || !(search.registers.known & REGISTER_BIT(REGISTER_SP)) ||
        stack->capacity < 3 || !text) {
        walk_copy(copy, find, context, stack);
        return;
    }
    if (interrupted && evidence->for_interrupt >= CONCLUSIVE_LEAD) {
        try_from(&search, interrupted, 0);
        return;
    }
    if (!sample.has_retired || !effect_at(text, pc, &search.event))
        search.event = (struct effect){.flow = FLOW_NEXT};
    const enum flow flow = search.event.flow;
    search.function = function_at(&search.code, pc);
    search.next = flow == FLOW_NEXT || flow == FLOW_CALL ? pc + search.event.length : pc;

    const uint32_t lag = evidence_lag(evidence);
    const enum outcome outcome = walk_from_event(&search, &sample, lag);
    const bool is_undecided = interrupted && evidence->for_interrupt > -CONCLUSIVE_LEAD;
    /* Just after a return, the stack pointer is the interrupt's on either kind of machine. */
    const bool has_returned =
        interrupted && flow == FLOW_RETURN && outcome == WALK_NONE && lag <= 1;
    if ((is_undecided && walk_from_interrupt(&search, evidence, interrupted, outcome)) ||
        (has_returned && try_from(&search, interrupted, 0)))
        return;
    if (is_undecided && outcome != WALK_NONE)
        try_from_event(&search);
    if (outcome != WALK_TRUSTED)
        guess_callers(&search, outcome == WALK_DOUBTFUL);
    learn_calls(&search, sample.known, outcome == WALK_TRUSTED ? 0 : 3); /* beyond the doubt */
}
