#include "common/unwind/copy_late.h"

#include "common/unwind/effect.h"

enum {
    WORD = sizeof(uint64_t),
    CHECKED_CALLS = 2,
    MOST_TAIL_CALLS = 3, /* in a row */
    LONGEST_READ = 16 << 10,
    SCANNED_WORDS = 512,
    CONCLUSIVE_LEAD = 16,
    /* With registers from just after the event, hardly a walk fails. */
    DOUBTFUL_PART = 16,
};

enum fit { FIT_NOT, FIT_POSSIBLY, FIT_SURELY };

struct search {
    const struct stack_copy *copy;
    struct registers registers;
    code_finder *find;
    void *context;
    struct stack *stack;
};

static const struct span *text_at(const struct search *search, uint64_t address)
{
    const struct code_object *object = search->find(search->context, address);
    return object ? code_object_text(object, address) : NULL;
}

/* Empty without unwind tables. */
static struct span function_at(const struct search *search, uint64_t address)
{
    const struct code_object *object = search->find(search->context, address);
    const struct span *text = object ? code_object_text(object, address) : NULL;
    struct frame_description found;
    if (!text || !eh_frame_find(&object->index, &object->frames, address, &found) ||
        !span_contains(text, found.start) || !span_contains(text, found.end - 1) ||
        found.end <= found.start)
        return (struct span){0};
    return (struct span){text->bytes + (found.start - text->address), found.start,
                         found.end - found.start};
}

/* Whether a call of `callee` can be running `function`, by way of tail calls or a cold part. */
// NOLINTNEXTLINE(misc-no-recursion): `jumps` bounds it
static enum fit leads_to(const struct search *search, uint64_t callee, const struct span *function,
                         uint32_t jumps)
{
    if (span_contains(function, callee))
        return FIT_SURELY;
    const struct span code = function_at(search, callee);
    if (!code.size || !function->size || code.size > LONGEST_READ)
        return FIT_POSSIBLY;
    enum fit best = FIT_NOT;
    struct effect effect;
    for (uint64_t at = code.address; span_contains(&code, at) && best != FIT_SURELY;
         at += effect.length) {
        if (!effect_at(&code, at, &effect))
            return FIT_POSSIBLY;
        enum fit fit = FIT_NOT;
        if (effect.flow == FLOW_LINKED_JUMP ||
            (effect.flow == FLOW_INDIRECT_JUMP && !effect.is_switch))
            fit = FIT_POSSIBLY;
        else if ((effect.flow == FLOW_JUMP || effect.flow == FLOW_BRANCH) && jumps &&
                 !span_contains(&code, effect.target))
            fit = leads_to(search, effect.target, function, jumps - 1);
        best = MAX(best, fit);
    }
    return best;
}

static enum fit fit_of_call(const struct search *search, uint64_t frame, uint64_t return_address)
{
    const struct span *text = text_at(search, return_address - 1);
    if (!text)
        return search->find(search->context, return_address - 1) ? FIT_POSSIBLY : FIT_NOT;
    const uint64_t callee = direct_callee(text, return_address);
    const struct span function = function_at(search, frame - 1);
    if (callee && text_at(search, callee))
        return leads_to(search, callee, &function, MOST_TAIL_CALLS);
    return follows_call(text, return_address) || is_signal_return(text, return_address)
               ? FIT_POSSIBLY
               : FIT_NOT;
}

/* Walks from `pc`, with the stack pointer that much higher. Gives the fit of the first call. */
static enum fit try_from(const struct search *search, uint64_t pc, uint64_t rise)
{
    struct registers registers = search->registers;
    const struct stack *stack = search->stack;
    registers.pc = pc;
    registers.value[REGISTER_SP] += rise;
    walk_copy_from(search->copy, &registers, search->find, search->context, search->stack);
    if (stack->status == WALK_FAILED)
        return FIT_NOT;
    enum fit first = FIT_POSSIBLY;
    for (uint32_t i = 1; i <= CHECKED_CALLS && i < stack->depth && stack->frames[i] != GUESS_MARK;
         i++) {
        const enum fit fit = fit_of_call(search, stack->frames[i - 1], stack->frames[i]);
        if (fit == FIT_NOT)
            return FIT_NOT;
        first = i == 1 ? fit : first;
        if (text_at(search, stack->frames[i]) &&
            is_signal_return(text_at(search, stack->frames[i]), stack->frames[i]))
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

/* Where `caller` calls `callee`, if it does so in just one place; or 0. */
static uint64_t only_call(const struct span *caller, uint64_t callee)
{
    uint64_t found = 0;
    struct effect effect;
    for (uint64_t at = caller->address; span_contains(caller, at); at += effect.length) {
        if (!effect_at(caller, at, &effect))
            return 0;
        if (effect.flow == FLOW_CALL && effect.target == callee && found)
            return 0;
        found = effect.flow == FLOW_CALL && effect.target == callee ? at + effect.length : found;
    }
    return found;
}

/* A return has taken its address off the copy. The next one names the function that it went to. */
static enum fit try_after_return(const struct search *search)
{
    const struct span function = function_at(search, search->registers.pc);
    for (uint64_t i = 0; i < SCANNED_WORDS && function.size; i++) {
        const uint64_t word = word_at(search, i);
        const struct span *text = text_at(search, word - 1);
        const uint64_t callee = text ? direct_callee(text, word) : 0;
        const struct span caller = callee ? function_at(search, callee) : (struct span){0};
        const uint64_t place = only_call(&caller, function.address);
        if (place && try_from(search, place - 1, 0) == FIT_SURELY &&
            search->stack->frames[1] == word) {
            put_on_top(search->stack, search->registers.pc + 1);
            return FIT_POSSIBLY;
        }
    }
    return FIT_NOT;
}

/* As if the registers were those from just after the event. */
static enum fit try_from_event(const struct search *search, bool has_retired, bool *is_return)
{
    const uint64_t pc = search->registers.pc;
    const struct span *text = has_retired ? text_at(search, pc) : NULL;
    struct effect effect;
    if (!text || !effect_at(text, pc, &effect))
        return try_from(search, pc, 0);
    *is_return = effect.flow == FLOW_RETURN;
    if (*is_return)
        return try_after_return(search);
    if (effect.flow == FLOW_CALL)
        return word_at(search, 0) == pc + effect.length ? try_from(search, pc, WORD) : FIT_NOT;
    const enum fit fit = try_from(search, effect.flow == FLOW_NEXT ? pc + effect.length : pc, 0);
    search->stack->frames[0] = pc + 1;
    return fit;
}

static void guess_callers(const struct search *search)
{
    struct stack *stack = search->stack;
    bool has_callers = false;
    for (uint64_t i = 0; i < SCANNED_WORDS && !has_callers; i++) {
        const uint64_t word = word_at(search, i);
        const struct span *text = text_at(search, word - 1);
        has_callers =
            text && follows_call(text, word) && try_from(search, word - 1, (i + 1) * WORD);
    }
    if (has_callers) {
        put_on_top(stack, GUESS_MARK);
        stack->status = stack->status == WALK_WHOLE ? WALK_GUESSED : stack->status;
    } else {
        stack->depth = 0;
        stack->status = WALK_FAILED;
    }
    put_on_top(stack, search->registers.pc + 1);
}

/* Where the registers are often later still, a word that merely could be the return address is
 * often another call's. */
static bool walk_from_event(const struct search *search, bool has_retired,
                            struct late_evidence *evidence)
{
    bool is_return = false;
    const enum fit fit = try_from_event(search, has_retired, &is_return);
    evidence->tried += !is_return;
    evidence->failed += !is_return && fit == FIT_NOT;
    return fit == FIT_SURELY ||
           (fit == FIT_POSSIBLY && (uint64_t)evidence->failed * DOUBTFUL_PART <= evidence->tried);
}

void walk_late_copy(const struct stack_copy *copy, struct late_sample sample,
                    struct late_evidence *evidence, code_finder *find, void *context,
                    struct stack *stack)
{
    const struct search search = {copy, copy_registers(copy), find, context, stack};
    if (sample.interrupted_pc == search.registers.pc ||
        !(search.registers.known & REGISTER_BIT(REGISTER_SP)) || stack->capacity < 3 ||
        !text_at(&search, search.registers.pc)) {
        walk_copy(copy, find, context, stack);
        return;
    }
    if (sample.interrupted_pc && evidence->for_interrupt >= CONCLUSIVE_LEAD) {
        try_from(&search, sample.interrupted_pc, 0);
        return;
    }
    const bool fits_event = walk_from_event(&search, sample.has_retired, evidence);
    if (sample.interrupted_pc && evidence->for_interrupt > -CONCLUSIVE_LEAD) {
        const enum fit fit = try_from(&search, sample.interrupted_pc, 0);
        evidence->for_interrupt += (fit && !fits_event) - (!fit && fits_event);
        if (fit && (evidence->for_interrupt >= 0 || !fits_event))
            return;
        if (fits_event)
            try_from_event(&search, sample.has_retired, &(bool){false});
    }
    if (!fits_event)
        guess_callers(&search);
}
