#include "common/unwind/copy_late.h"

#include "common/unwind/copy_outline.h"
#include "common/unwind/effect.h"

enum {
    WORD = sizeof(uint64_t),
    CHECKED_CALLS = 2,
    MOST_FOLLOWED = 8, /* functions that one call may lead to */
    MOST_LOOKS = 4096, /* at the jumps or calls of one function */
    SCANNED_WORDS = 512,
    MOST_CALLERS_TRIED = 16,
    CONCLUSIVE_LEAD = 16,
    /* With registers from just after the event, hardly a walk fails. */
    DOUBTFUL_PART = 100,
};

enum { LINKED_CALL = 0x15ff, LINKED_JUMP = 0x25ff, LINKED_SIZE = 6, STUB_SIZE = 16, ELSEWHERE = 1 };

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
    if (!text || !object->file ||
        !eh_frame_find(&object->index, &object->frames, address, &found) ||
        !span_contains(text, found.start) || !span_contains(text, found.end - 1) ||
        found.end <= found.start || search->find(search->context, found.start) != object)
        return (struct span){0};
    return (struct span){text->bytes + (found.start - text->address), found.start,
                         found.end - found.start};
}

/* What the x86 instruction "call *SLOT(%rip)" or "jmp *SLOT(%rip)" at `address` goes through, or 0.
 */
static uint64_t slot_at(const struct search *search, uint64_t address, uint16_t opcode)
{
    const struct span *text = text_at(search, address);
    if (!text)
        return 0;
    struct cursor bytes = cursor_at(text, address);
    return cursor_fixed(&bytes, 2) == opcode
               ? address + LINKED_SIZE + (uint64_t)sign_extend(cursor_fixed(&bytes, 4), 32)
               : 0;
}

/* A stub may begin with a mark for indirect branches, and a prefix. */
static uint64_t slot_of_stub(const struct search *search, uint64_t stub)
{
    enum { ENTRY_MARK_SIZE = 4 };
    const struct span *text = text_at(search, stub);
    struct effect first;
    const uint64_t jump = text && effect_at(text, stub, &first) && first.is_entry_mark
                              ? stub + ENTRY_MARK_SIZE
                              : stub;
    const uint64_t slot = slot_at(search, jump, LINKED_JUMP);
    return slot || !text || !effect_at(text, jump, &first) || first.flow != FLOW_LINKED_JUMP
               ? slot
               : slot_at(search, jump + 1, LINKED_JUMP);
}

/* Where a transfer from `from` ends, if that is in its own object or in that of `likely`. It goes
 * to `target` or through `slot`. Gives 0 if that is not known, and ELSEWHERE if it is neither. */
static uint64_t follow_link(const struct search *search, uint64_t from, uint64_t target,
                            uint64_t slot, uint64_t likely)
{
    slot = target ? slot_of_stub(search, target) : slot;
    if (!slot || likely - target < STUB_SIZE)
        return target;
    const struct code_object *own = search->find(search->context, from),
                             *other = search->find(search->context, likely);
    const char *name = own && own->file ? code_object_import(own, slot) : NULL;
    if (!name || !other || !other->file)
        return 0;
    const uint64_t there = code_object_export(other, name);
    return there ? there : code_object_export(own, name) ?: own == other ? ELSEWHERE : 0;
}

static uint64_t callee_before(const struct search *search, uint64_t return_address, uint64_t likely)
{
    const struct span *text = text_at(search, return_address - 1);
    const uint64_t direct = text ? direct_callee(text, return_address) : 0;
    return follow_link(search, return_address - 1, direct && text_at(search, direct) ? direct : 0,
                       slot_at(search, return_address - LINKED_SIZE, LINKED_CALL), likely);
}

static const struct outline *outline_of(const struct search *search, const struct span *function)
{
    return code_object_outline(search->find(search->context, function->address), function);
}

/* The functions that one call can be running, by way of tail calls and cold parts. */
struct reach {
    struct span functions[MOST_FOLLOWED];
    uint32_t count;
    bool is_open; /* there may be others */
};

static bool reach_has(const struct reach *reach, uint64_t address)
{
    for (uint32_t i = 0; i < reach->count; i++)
        if (span_contains(&reach->functions[i], address))
            return true;
    return false;
}

static void reach_add(const struct search *search, struct reach *reach, uint64_t address)
{
    if (address == ELSEWHERE || reach_has(reach, address))
        return;
    const struct span function = function_at(search, address);
    if (function.size && reach->count < MOST_FOLLOWED)
        reach->functions[reach->count++] = function;
    else
        reach->is_open = true;
}

/* Whether a call of `callee` can be running at `pc`. */
static enum fit leads_to(const struct search *search, uint64_t callee, uint64_t pc)
{
    struct reach reach = {.is_open = !function_at(search, pc).size};
    reach_add(search, &reach, callee);
    for (uint32_t i = 0; i < reach.count; i++) {
        const struct span *function = &reach.functions[i];
        if (reach_has(&reach, pc))
            return FIT_SURELY;
        const struct outline *outline = outline_of(search, function);
        reach.is_open |= outline->may_go_anywhere || outline->exits->len > MOST_LOOKS;
        for (guint j = 0; j < MIN(outline->exits->len, MOST_LOOKS); j++) {
            const uint64_t target = function->address + g_array_index(outline->exits, uint64_t, j);
            if (!reach_has(&reach, target))
                reach_add(search, &reach, follow_link(search, function->address, target, 0, pc));
        }
    }
    return reach.is_open ? FIT_POSSIBLY : FIT_NOT;
}

static enum fit fit_of_call(const struct search *search, uint64_t frame, uint64_t return_address)
{
    const struct span *text = text_at(search, return_address - 1);
    if (!text)
        return search->find(search->context, return_address - 1) ? FIT_POSSIBLY : FIT_NOT;
    const uint64_t callee = callee_before(search, return_address, frame - 1);
    if (callee)
        return leads_to(search, callee, frame - 1);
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
    /* A null is what a wrong stack pointer finds most often. */
    if (stack->status == WALK_FAILED || (stack->ends_at_null && stack->depth <= CHECKED_CALLS + 1))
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

/* The return address of the one place where `caller` calls the event's function, or 0. */
static uint64_t only_call(const struct search *search, const struct span *caller)
{
    const uint64_t pc = search->registers.pc;
    const struct span function = function_at(search, pc);
    const struct outline *outline = caller->size ? outline_of(search, caller) : NULL;
    const GArray *returns = outline && !outline->is_partial ? outline->returns : NULL;
    uint64_t found = 0;
    for (guint i = 0; returns && returns->len <= MOST_LOOKS && i < returns->len; i++) {
        const uint64_t place = caller->address + g_array_index(returns, uint64_t, i);
        if (!span_contains(&function, callee_before(search, place, pc)))
            continue;
        if (found)
            return 0;
        found = place;
    }
    return found;
}

static bool is_return_address(const struct search *search, uint64_t word)
{
    const struct span *text = text_at(search, word - 1);
    return text && follows_call(text, word);
}

/* A return has taken its address off the copy. The next one names the function that it went to. */
static enum fit try_after_return(const struct search *search)
{
    const uint64_t pc = search->registers.pc;
    for (uint64_t i = 0, tried = 0; i < SCANNED_WORDS && tried < MOST_CALLERS_TRIED; i++) {
        const uint64_t word = word_at(search, i);
        if (!is_return_address(search, word))
            continue;
        tried++;
        const struct span caller = function_at(search, callee_before(search, word, pc));
        const uint64_t place = only_call(search, &caller);
        if (place && try_from(search, place - 1, 0) == FIT_SURELY &&
            search->stack->frames[1] == word) {
            put_on_top(search->stack, pc + 1);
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
    const uint64_t frame = search->registers.pc + 1;
    bool has_callers = false;
    for (uint64_t i = 0, tried = 0; i < SCANNED_WORDS && tried < MOST_CALLERS_TRIED && !has_callers;
         i++) {
        const uint64_t word = word_at(search, i);
        if (!is_return_address(search, word))
            continue;
        tried++;
        has_callers = try_from(search, word - 1, (i + 1) * WORD);
    }
    if (!has_callers) {
        stack->depth = 0;
        stack->status = WALK_FAILED;
    } else {
        put_on_top(stack, GUESS_MARK);
        stack->status = stack->status == WALK_WHOLE ? WALK_GUESSED : stack->status;
    }
    put_on_top(stack, frame);
}

/* Where the registers or the memory are often later still, a word that merely could be the return
 * address is often another call's. */
static bool is_trusted(enum fit fit, const struct late_evidence *evidence)
{
    return fit == FIT_SURELY ||
           (fit == FIT_POSSIBLY && (uint64_t)evidence->failed * DOUBTFUL_PART <= evidence->tried);
}

static bool walk_from_event(const struct search *search, struct late_sample sample,
                            struct late_evidence *evidence, bool *is_return)
{
    const enum fit fit = try_from_event(search, sample.has_retired, is_return);
    const struct span function = function_at(search, search->registers.pc);
    evidence->tried += !*is_return;
    evidence->failed += !*is_return && fit == FIT_NOT;
    return is_trusted(fit, evidence) || (fit && span_contains(&function, sample.interrupted_pc));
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
    bool is_return = false;
    const bool fits_event = walk_from_event(&search, sample, evidence, &is_return);
    if (sample.interrupted_pc && evidence->for_interrupt > -CONCLUSIVE_LEAD) {
        const enum fit fit = try_from(&search, sample.interrupted_pc, 0);
        evidence->for_interrupt += is_return ? 0 : (fit && !fits_event) - (!fit && fits_event);
        if (fit && evidence->for_interrupt >= 0)
            return;
        if (fits_event)
            try_from_event(&search, sample.has_retired, &is_return);
    }
    /* After a return, the interrupt is likely to have found the stack pointer where that left it.
     */
    if (!fits_event && !(is_return && sample.interrupted_pc &&
                         is_trusted(try_from(&search, sample.interrupted_pc, 0), evidence)))
        guess_callers(&search);
}
