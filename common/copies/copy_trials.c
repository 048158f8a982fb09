#include "common/copies/copy_trials.h"

enum {
    WORD = sizeof(uint64_t),
    CHECKED_CALLS = 2,
    SCANNED_WORDS = 512,
    MOST_CALLERS_TRIED = 16,
    MOST_CALLS_SINCE = 4, /* the event, as is assumed */
};

enum fit try_from(const struct search *search, uint64_t pc, uint64_t rise)
{
    struct registers registers = search->registers;
    const struct stack *stack = search->stack;
    registers.pc = pc;
    registers.value[REGISTER_SP] += rise;
    walk_copy_from(search->copy, &registers, search->code.find, search->code.context,
                   search->stack);
    /* A null is what a wrong stack pointer finds most often. */
    if (stack->status == WALK_FAILED || (stack->ends_at_null && stack->depth <= CHECKED_CALLS + 1))
        return FIT_NOT;
    enum fit first = FIT_POSSIBLY;
    for (uint32_t i = 1; i <= CHECKED_CALLS && i < stack->depth && stack->frames[i] != GUESS_MARK;
         i++) {
        const enum fit fit = fit_of_call(&search->code, stack->frames[i - 1], stack->frames[i]);
        if (fit == FIT_NOT)
            return FIT_NOT;
        first = i == 1 ? fit : first;
        const struct span *text = text_at(&search->code, stack->frames[i]);
        if (text && is_signal_return(text, stack->frames[i]))
            break;
    }
    return first;
}

static uint64_t word_at(const struct search *search, uint64_t index)
{
    struct cursor bytes = search->copy->bytes;
    cursor_take(&bytes, index * WORD);
    return cursor_fixed(&bytes, WORD);
}

static void put_on_top(struct stack *stack, uint64_t frame)
{
    stack->depth = MIN(stack->depth + 1, stack->capacity);
    memmove(stack->frames + 1, stack->frames, (stack->depth - 1) * sizeof *stack->frames);
    stack->frames[0] = frame;
}

/* Over the words of the copy that could be return addresses, from the lowest. Zero is the start. */
struct scan {
    uint64_t word, rise; /* which takes the stack pointer past it */
    uint32_t count;
};

static bool scan_next(const struct search *search, struct scan *scan)
{
    while (scan->rise < SCANNED_WORDS * WORD && scan->count < MOST_CALLERS_TRIED) {
        scan->word = word_at(search, scan->rise / WORD);
        scan->rise += WORD;
        const struct span *text = text_at(&search->code, scan->word - 1);
        if (text && follows_call(text, scan->word))
            return ++scan->count;
    }
    return false;
}

/* The stack from the lowest return address that leads anywhere, which is its first frame. The more
 * are passed over, the likelier it is one that an earlier call has left behind. */
static bool walk_from_lowest_call(const struct search *search, uint32_t most_tried)
{
    for (struct scan scan = {0}; scan.count < most_tried && scan_next(search, &scan);)
        if (try_from(search, scan.word - 1, scan.rise))
            return true;
    return false;
}

/* Puts the frame of `pc` in the place of the stack's innermost `count`. */
static void replace_top(struct stack *stack, uint32_t count, uint64_t pc)
{
    stack->depth -= count;
    memmove(stack->frames, stack->frames + count, stack->depth * sizeof *stack->frames);
    put_on_top(stack, pc + 1);
}

/* A return has taken its address off the copy. The next one names the function that it went to. */
static enum fit try_after_return(const struct search *search)
{
    const uint64_t pc = search->registers.pc;
    for (struct scan scan = {0}; scan_next(search, &scan);) {
        const struct span caller =
            function_at(&search->code, callee_before(&search->code, scan.word, pc));
        uint64_t place = 0;
        if (count_calls(&search->code, &caller, pc, &place) == 1 &&
            try_from(search, place - 1, 0) == FIT_SURELY && search->stack->frames[1] == scan.word) {
            put_on_top(search->stack, pc + 1);
            return FIT_POSSIBLY;
        }
    }
    return FIT_NOT;
}

enum fit try_within(const struct search *search, uint64_t place, uint64_t rise)
{
    const enum fit fit = try_from(search, place, rise);
    search->stack->frames[0] = search->registers.pc + 1;
    return fit;
}

enum fit try_from_event(const struct search *search)
{
    const struct effect *effect = &search->event;
    if (effect->flow == FLOW_RETURN)
        return try_after_return(search);
    if (effect->flow != FLOW_CALL)
        return try_within(search, search->next, 0);
    return word_at(search, 0) == search->next ? try_within(search, search->registers.pc, WORD)
                                              : FIT_NOT;
}

bool try_after_call(const struct search *search)
{
    struct stack *stack = search->stack;
    const uint32_t depth = walk_from_lowest_call(search, MOST_CALLS_SINCE) ? stack->depth : 0;
    for (uint32_t i = 0; i < MIN(depth, MOST_CALLS_SINCE) && stack->frames[i] != GUESS_MARK; i++) {
        if (span_contains(&search->function, stack->frames[i] - 1)) {
            replace_top(stack, i + 1, search->registers.pc);
            return true;
        }
    }
    return false;
}

static bool is_called_by_another(const struct search *search)
{
    const struct stack *stack = search->stack;
    return stack->depth > 1 && !span_contains(&search->function, stack->frames[1] - 1);
}

struct candidates try_shifts(const struct search *search, const struct ahead *ahead,
                             enum fit unshifted)
{
    const struct stack *stack = search->stack;
    struct candidates found = {.fit = unshifted, .depth = stack->depth};
    bool has_other_caller = unshifted && is_called_by_another(search);
    for (uint32_t i = 0; i < ahead->shift_count && found.fit != FIT_SURELY; i++) {
        const enum fit fit = try_within(search, ahead->shifts[i], 0);
        if (fit > found.fit)
            found = (struct candidates){fit, ahead->shifts[i], stack->depth, false, false};
        has_other_caller |= fit && is_called_by_another(search);
        found.disagree |= fit && stack->depth != found.depth;
    }
    found.disagree |= found.fit == FIT_POSSIBLY && ahead->shift_count == MOST_SHIFTS; /* or more */
    found.has_other_caller = has_other_caller;
    return found;
}

void guess_callers(const struct search *search, bool has_walk)
{
    struct stack *stack = search->stack;
    if (has_walk) {
        stack->frames[0] = GUESS_MARK;
    } else if (walk_from_lowest_call(search, MOST_CALLERS_TRIED)) {
        put_on_top(stack, GUESS_MARK);
    } else {
        stack->depth = 0;
        stack->status = WALK_FAILED;
    }
    stack->status = stack->status == WALK_WHOLE ? WALK_GUESSED : stack->status;
    put_on_top(stack, search->registers.pc + 1);
}
