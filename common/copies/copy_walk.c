#include "common/copies/copy_walk.h"

#include "common/copies/copy_go.h"
#include "common/copies/copy_libunwind.h"
#include "common/copies/copy_recovery.h"

struct copy_target {
    struct walk_target target; /* first, so that each converts to the other */
    code_finder *find;
    void *context;
    struct later_memory *later; /* may be NULL */
    bool reads_later_stack;     /* and not just generated code, which is in no file */
};

enum { COMPARED_FRAMES = 2 };
enum { PERF_PC = REGISTER_COUNT, PERF_OTHER };

/* From the kernel's numbering in asm/perf_regs.h to DWARF's. */
static uint32_t register_number(uint32_t bit)
{
#if defined(__x86_64__)
    static const uint8_t numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, PERF_PC};
    enum { PERF_R8 = 16, PERF_R15 = 23 };
    return bit < sizeof numbers                ? numbers[bit]
           : bit >= PERF_R8 && bit <= PERF_R15 ? bit - PERF_R8 + 8
                                               : PERF_OTHER;
#else
    return MIN(bit, PERF_OTHER);
#endif
}

struct registers copy_registers(const struct stack_copy *copy)
{
    struct cursor words = copy->registers;
    struct registers registers = {0};
    for (uint64_t mask = copy->register_mask; mask && cursor_left(&words) >= 8; mask &= mask - 1) {
        const uint32_t number = register_number((uint32_t)__builtin_ctzll(mask));
        const uint64_t value = cursor_fixed(&words, 8);
        if (number == PERF_PC) {
            registers.pc = value;
        } else if (number < REGISTER_COUNT) {
            registers.value[number] = value;
            registers.known |= REGISTER_BIT(number);
        }
    }
    return registers;
}

static const struct code_object *find_code(struct walk_target *target, uint64_t address,
                                           bool is_guess)
{
    (void)is_guess;
    const struct copy_target *self = (const struct copy_target *)target;
    return self->find(self->context, address);
}

static bool confirm(struct walk_target *target, const struct code_object *object)
{
    (void)target;
    (void)object;
    return true;
}

static bool read_copy(struct walk_target *target, uint64_t address, void *out, size_t size)
{
    const struct copy_target *self = (const struct copy_target *)target;
    struct cursor rest = cursor_at(&target->stack, address);
    const struct cursor part = cursor_take(&rest, size);
    if (!part.failed) {
        memcpy(out, part.at, size);
        return true;
    }
    const bool is_code = find_code(target, address, true);
    if (self->later && (is_code || self->reads_later_stack) &&
        self->later->read(self->later, address, out, size))
        return true;
    target->has_run_out |= !is_code;
    return false;
}

uint64_t walk_across_stacks(struct walk_target *target, struct registers registers,
                            struct stack *stack)
{
    stack->depth = 0;
    stack->has_guessed = false;
    for (;;) {
        struct stack part = {
            .frames = stack->frames + stack->depth,
            .stack_pointers = stack->stack_pointers ? stack->stack_pointers + stack->depth : NULL,
            .capacity = stack->capacity - stack->depth};
        walk_stack(target, &registers, &part);
        stack->depth += part.depth;
        stack->has_guessed |= part.has_guessed;
        stack->ends_at_null = part.ends_at_null;
        stack->status =
            part.status == WALK_WHOLE && stack->has_guessed ? WALK_GUESSED : part.status;
        if (part.status != WALK_TRUNCATED || stack->depth == stack->capacity ||
            !go_step_across(target, &registers, stack))
            return registers.value[REGISTER_SP];
        registers.pc--; /* a walk starts inside an instruction */
    }
}

static bool ends_in_recursion(const struct stack *stack)
{
    for (uint32_t i = 0; i + 1 < stack->depth; i++)
        if (stack->frames[i] == stack->frames[stack->depth - 1])
            return true;
    return false;
}

/* Whether the outermost return addresses of the copy, below `last_sp`, are still in their places.
 * In a recursion, every call of it has the same ones, so the words between must be the same too. */
static bool is_still_there(const struct span *copied, struct later_memory *later,
                           const struct stack *stack, uint64_t last_sp)
{
    const bool compares_all = ends_in_recursion(stack);
    uint64_t end = MIN(last_sp - copied->address, copied->size);
    for (uint32_t depth = stack->depth;
         end >= 8 && depth > 1 && stack->depth - depth < COMPARED_FRAMES; end -= 8) {
        uint64_t then, now;
        memcpy(&then, copied->bytes + end - 8, sizeof then);
        const bool is_return_address = strip_signature(then) == stack->frames[depth - 1];
        if ((is_return_address || compares_all) &&
            (!later->read(later, copied->address + end - 8, &now, sizeof now) || now != then))
            return false;
        depth -= is_return_address;
    }
    return true;
}

/* The thread has run on since the sample, but its outer frames change least. What is there now is
 * used only if tables lead from it to an outermost frame. It may still be another call's. */
static void complete_from_later_memory(struct copy_target *self, const struct registers *registers,
                                       struct stack *stack)
{
    const uint32_t copied = stack->depth;
    self->reads_later_stack = true;
    walk_across_stacks(&self->target, *registers, stack);
    self->reads_later_stack = false;
    if (stack->status != WALK_WHOLE || stack->depth <= copied || stack->depth == stack->capacity) {
        walk_across_stacks(&self->target, *registers, stack);
        return;
    }
    uint64_t *outer = stack->frames + copied;
    memmove(outer + 1, outer, (stack->depth++ - copied) * sizeof *outer);
    *outer = GUESS_MARK;
    stack->status = WALK_GUESSED;
}

static void walk_from(const struct stack_copy *copy, const struct registers *start,
                      code_finder *find, void *context, bool is_blocked, struct stack *stack)
{
    const struct registers registers = *start;
    const uint64_t lowest =
        (copy->register_mask ? copy_registers(copy) : registers).value[REGISTER_SP];
    const bool is_partial = (registers.known & CALLEE_SAVED) != CALLEE_SAVED;
    if (!registers.pc || !(registers.known & REGISTER_BIT(REGISTER_SP))) {
        stack->depth = 0;
        if (registers.pc && stack->capacity)
            stack->frames[stack->depth++] = registers.pc + 1;
        stack->status = WALK_FAILED;
        return;
    }
    struct copy_target self = {
        .target = {.find_code = find_code,
                   .confirm = confirm,
                   .read = read_copy,
                   .second_reader = libunwind_step,
                   .recover = is_partial ? recover_register : NULL,
                   .stack = {copy->bytes.at, lowest, cursor_left(&copy->bytes)},
                   .is_copy = true},
        .find = find,
        .context = context,
        .later = copy->later,
        .reads_later_stack = is_blocked};
    const uint64_t last_sp = walk_across_stacks(&self.target, registers, stack);
    if (stack->status != WALK_TRUNCATED || stack->depth == stack->capacity)
        return;
    if (go_follow_chain(&self.target, copy->chain, stack))
        stack->status = stack->has_guessed ? WALK_GUESSED : WALK_WHOLE;
    else if (copy->later && !is_blocked &&
             is_still_there(&self.target.stack, copy->later, stack, last_sp))
        complete_from_later_memory(&self, &registers, stack);
}

void walk_copy_from(const struct stack_copy *copy, const struct registers *start, code_finder *find,
                    void *context, struct stack *stack)
{
    walk_from(copy, start, find, context, false, stack);
}

void walk_blocked_copy(const struct stack_copy *copy, const struct registers *start,
                       code_finder *find, void *context, struct stack *stack)
{
    walk_from(copy, start, find, context, true, stack);
}

void walk_copy(const struct stack_copy *copy, code_finder *find, void *context, struct stack *stack)
{
    const struct registers registers = copy_registers(copy);
    walk_copy_from(copy, &registers, find, context, stack);
}
