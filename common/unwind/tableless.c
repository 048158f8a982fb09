#include "common/unwind/tableless.h"

#include "common/unwind/code_rule.h"
#include "common/unwind/effect.h"
#include "common/unwind/walk.h"

enum { SCANNED_WORDS = 128, MAX_GUESSED_FRAME_SIZE = 1 << 20, CALL_WINDOW = 16 };

bool is_return_address(struct walk_target *target, uint64_t address, bool is_guess)
{
    if (address == target->fiber_exit)
        return address != 0;
    const struct code_object *object = target->find_code(target, address - 1, is_guess);
    if (!object)
        return false;
    const struct span *text = code_object_text(object, address - 1);
    if (text && !object->can_vanish)
        return follows_call(text, address) || is_signal_return(text, address);
    if (!text && object->segment_count)
        return false;
    uint8_t bytes[CALL_WINDOW];
    const uint64_t size =
        address - object->start < sizeof bytes ? address - object->start : sizeof bytes;
    return target->read(target, address - size, bytes, size) &&
           follows_call(&(struct span){bytes, address - size, size}, address);
}

bool try_rule(struct walk_target *target, struct registers *registers, const struct rule *rule,
              bool is_guess)
{
    struct registers caller = *registers;
    if (!rule_apply(rule, target, &caller) ||
        caller.value[REGISTER_SP] - registers->value[REGISTER_SP] > INT32_MAX ||
        !is_return_address(target, caller.pc, is_guess))
        return false;
    *registers = caller;
    return true;
}

bool step_by_frame_pointer(struct walk_target *target, struct registers *registers)
{
    const uint64_t fp = registers->value[REGISTER_FP];
    const struct rule rule = {.cfa = location_at(LOCATION_VALUE, REGISTER_FP, 16),
                              .return_address = location_at(LOCATION_MEMORY, REGISTER_FP, 8),
                              .fp = location_at(LOCATION_MEMORY, REGISTER_FP, 0),
                              .base = location_unchanged(REGISTER_BASE)};
    if (fp % 8 || fp - registers->value[REGISTER_SP] >= MAX_GUESSED_FRAME_SIZE)
        return false;
    if (try_rule(target, registers, &rule, false))
        return true;
    /* Interpreters push return addresses of their own, which follow no call. */
    struct registers caller = *registers;
    if (!rule_apply(&rule, target, &caller))
        return false;
    const struct code_object *object = target->find_code(target, caller.pc - 1, true);
    if (!object || object->segment_count)
        return false;
    *registers = caller;
    return true;
}

bool step_by_scanning(struct walk_target *target, struct registers *registers)
{
    struct rule rule = {.cfa = location_unchanged(REGISTER_SP),
                        .fp = location_unchanged(REGISTER_FP),
                        .base = location_unchanged(REGISTER_BASE)};
#if defined(__aarch64__)
    rule.return_address = location_unchanged(REGISTER_LINK);
    if (try_rule(target, registers, &rule, true))
        return true;
#endif
    for (int64_t word = 0; word < SCANNED_WORDS; word++) {
        rule.cfa = location_at(LOCATION_VALUE, REGISTER_SP, 8 * word + 8);
        rule.return_address = location_at(LOCATION_MEMORY, BASE_CFA, -8);
        if (try_rule(target, registers, &rule, true))
            return true;
    }
    return false;
}

bool step_by_copied_code(struct walk_target *target, struct registers *registers)
{
    enum { PAGE = 4096, COPIED = 512, BEFORE = 128 };
    const uint64_t pc = registers->pc, page = pc - pc % PAGE;
    const uint64_t start = pc - page < BEFORE ? page : pc - BEFORE;
    const uint64_t size = page + PAGE - start < COPIED ? page + PAGE - start : COPIED;
    uint8_t bytes[COPIED];
    if (!target->read(target, start, bytes, size))
        return false;
    const struct rule rule = code_rule_without_calls(&(struct span){bytes, start, size}, pc);
    return rule.kind == RULE_ANALYSED && try_rule(target, registers, &rule, true);
}
