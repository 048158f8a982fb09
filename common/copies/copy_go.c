#include "common/copies/copy_go.h"

#include "common/unwind/effect.h"

#include <linux/perf_event.h>

enum role { ROLE_ORDINARY, ROLE_OUTERMOST, ROLE_SWITCH, ROLE_SIGNAL_RETURN, ROLE_FORGED };

/* Addresses are those in the process. */
struct go_frame {
    uint64_t function;
    int64_t size;
    enum role role;
};

static enum role role_of(const struct go_function *function)
{
    static const struct {
        const char *name;
        enum role role;
    } exceptions[] = {
        /* These leave the goroutine for good: it may be running elsewhere, or have been moved. */
        {"runtime.mcall", ROLE_OUTERMOST},
        {"runtime.morestack", ROLE_OUTERMOST},
        {"gogo", ROLE_OUTERMOST},
        /* It forges a frame on the goroutine's stack, which leads to the Go code that called C. */
        {"runtime.cgocallback", ROLE_ORDINARY},
        {"runtime.systemstack_switch", ROLE_FORGED},
        {"runtime.clone", ROLE_ORDINARY}, /* only the new thread has another stack */
        {"runtime.sigtramp", ROLE_ORDINARY},
        {"runtime.sigreturn", ROLE_SIGNAL_RETURN},
        {"runtime.sigreturn__sigaction", ROLE_SIGNAL_RETURN}};
    for (size_t i = 0; i < G_N_ELEMENTS(exceptions); i++)
        if (strcmp(function->name, exceptions[i].name) == 0)
            return exceptions[i].role;
    return function->is_outermost  ? ROLE_OUTERMOST
           : function->moves_stack ? ROLE_SWITCH
                                   : ROLE_ORDINARY;
}

static bool frame_in(const struct code_object *object, uint64_t address, struct go_frame *frame)
{
    struct go_function function;
    if (!object || object->own_rule != go_rule ||
        !go_function_at(object->own_tables, address - object->bias, &function))
        return false;
    *frame = (struct go_frame){function.start + object->bias,
                               go_frame_size(object->own_tables, &function, address - object->bias),
                               role_of(&function)};
    return true;
}

static bool frame_at(struct walk_target *target, uint64_t address, struct go_frame *frame)
{
    return frame_in(target->find_code(target, address, false), address, frame);
}

static struct rule rule_for_size(enum rule_kind kind, int64_t size)
{
    struct rule rule = {.kind = kind,
                        .cfa = location_at(LOCATION_VALUE, REGISTER_SP, size + CALL_PUSHES),
                        .fp = location_unchanged(REGISTER_FP),
                        .base = location_unchanged(REGISTER_BASE)};
#if defined(__x86_64__)
    rule.return_address = location_at(LOCATION_MEMORY, BASE_CFA, -8);
    if (size)
        rule.fp = location_at(LOCATION_MEMORY, BASE_CFA, -16);
#else
    rule.return_address =
        size ? location_at(LOCATION_MEMORY, BASE_CFA, -size) : location_unchanged(REGISTER_LINK);
    if (size) /* the caller's record is just below its stack pointer */
        rule.fp = location_at(LOCATION_VALUE, BASE_CFA, -8);
#endif
    return rule;
}

struct rule go_rule(const struct code_object *object, uint64_t pc, uint64_t lookup)
{
    struct go_frame frame;
    const enum role next = frame_in(object, pc, &frame) ? frame.role : ROLE_ORDINARY;
    if (next == ROLE_SIGNAL_RETURN)
        return (struct rule){.kind = RULE_SIGNAL};
    if (next == ROLE_FORGED && frame.size >= 0)
        return rule_for_size(RULE_FORGED, frame.size);
    if (!frame_in(object, lookup, &frame) || frame.size < 0)
        return (struct rule){.kind = RULE_NONE};
    if (frame.role == ROLE_ORDINARY)
        return rule_for_size(RULE_TABLE, frame.size);
    return (struct rule){.kind = frame.role == ROLE_SWITCH ? RULE_SWITCH : RULE_OUTERMOST};
}

static uint64_t callee_before(struct walk_target *target, uint64_t return_address)
{
    const struct code_object *object = target->find_code(target, return_address - 1, true);
    const struct span *text = object ? code_object_text(object, return_address - 1) : NULL;
    return text ? direct_callee(text, return_address) : 0;
}

/* In a function without a frame, the frame pointer is still its caller's, and so leads past that
 * caller. The call that it leads to says which function was passed over. */
static void add_passed_caller(struct walk_target *target, const struct go_frame *frame,
                              uint64_t return_address, struct stack *stack)
{
    const uint64_t callee = frame->size ? 0 : callee_before(target, return_address);
    if (callee && callee != frame->function && stack->depth < stack->capacity)
        stack->frames[stack->depth++] = callee + 1;
}

/* Without a frame pointer, the way back from C is the one that asmcgocall keeps for itself: the
 * goroutine, and how deep its stack was. Go's versions and architectures put them in other words.
 */
static bool step_to_goroutine(struct walk_target *target, const struct go_frame *frame,
                              struct registers *registers)
{
    enum { STACK_TOP = 8 }; /* in a goroutine's record */
    static const struct {
        uint8_t goroutine, depth;
    } places[] = {{48, 40}, {8, 0}, {0, 8}};
    const struct rule rule = rule_for_size(RULE_TABLE, frame->size);
    const uint64_t sp = registers->value[REGISTER_SP];
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        uint64_t goroutine, depth, top = 0;
        if (!target_read_word(target, sp + places[i].goroutine, &goroutine) ||
            !target_read_word(target, sp + places[i].depth, &depth) ||
            (goroutine && !target_read_word(target, goroutine + STACK_TOP, &top)))
            continue;
        struct registers caller = *registers;
        /* A call that began on the system's stack keeps the stack pointer itself. */
        caller.value[REGISTER_SP] = goroutine ? top - depth : depth;
        if (rule_apply(&rule, target, &caller) &&
            callee_before(target, caller.pc) == frame->function) {
            *registers = caller;
            return true;
        }
    }
    return false;
}

bool go_step_across(struct walk_target *target, struct registers *registers, struct stack *stack)
{
    struct go_frame frame, outer;
    if (!stack->depth || !frame_at(target, stack->frames[stack->depth - 1] - 1, &frame) ||
        frame.role != ROLE_SWITCH)
        return false;
    struct registers caller = *registers;
    struct rule rule = rule_for_size(RULE_TABLE, frame.size);
    if (rule_apply(&rule, target, &caller) && callee_before(target, caller.pc) == frame.function) {
        *registers = caller; /* it has not moved the stack pointer yet */
        return true;
    }
    if (!(registers->known & REGISTER_BIT(REGISTER_FP)))
        return step_to_goroutine(target, &frame, registers);
    /* On aarch64 a record is at the far end of its frame, and the caller's tells where that ends.
     */
    rule.cfa = location_at(CALL_PUSHES ? LOCATION_VALUE : LOCATION_MEMORY, REGISTER_FP, 0);
    rule.cfa_addend = 8 + CALL_PUSHES;
    rule.return_address = location_at(LOCATION_MEMORY, REGISTER_FP, 8);
    rule.fp = location_at(LOCATION_MEMORY, REGISTER_FP, 0);
    caller = *registers;
    if (!rule_apply(&rule, target, &caller) || !frame_at(target, caller.pc - 1, &outer))
        return false;
    add_passed_caller(target, &frame, caller.pc, stack);
    *registers = caller;
    return true;
}

/* The user part of a chain starts with the PC. */
static struct cursor return_addresses(struct cursor chain)
{
    while (cursor_left(&chain) && cursor_fixed(&chain, 8) != (uint64_t)PERF_CONTEXT_USER)
        continue;
    cursor_fixed(&chain, 8);
    return chain;
}

/* The chain lacks the callers of functions without a frame, so it is matched and not counted. */
static void skip_walked(struct cursor *chain, const struct stack *stack)
{
    for (uint32_t i = 1; i < stack->depth; i++) {
        struct cursor rest = *chain;
        /* A signal trampoline is stored as one more than its address. */
        if (stack->frames[i] - strip_signature(cursor_fixed(&rest, 8)) <= 1)
            *chain = rest;
    }
}

bool go_follow_chain(struct walk_target *target, struct cursor chain, struct stack *stack)
{
    struct go_frame frame;
    if (!stack->depth || !frame_at(target, stack->frames[stack->depth - 1] - 1, &frame))
        return false;
    chain = return_addresses(chain);
    skip_walked(&chain, stack);
    struct stack longer = *stack;
    while (cursor_left(&chain) && longer.depth + 1 < longer.capacity) {
        const uint64_t address = strip_signature(cursor_fixed(&chain, 8));
        add_passed_caller(target, &frame, address, &longer);
        if (!frame_at(target, address - 1, &frame))
            return false;
        longer.frames[longer.depth++] = address;
        if (frame.role == ROLE_OUTERMOST) {
            *stack = longer;
            return true;
        }
    }
    return false;
}
