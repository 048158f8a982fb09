#include "common/unwind/copy_walk.h"

struct copy_target {
    struct walk_target target; /* first, so that each converts to the other */
    code_finder *find;
    void *context;
};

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

static void load_registers(const struct stack_copy *copy, struct registers *registers)
{
    struct cursor words = copy->registers;
    *registers = (struct registers){0};
    for (uint64_t mask = copy->register_mask; mask && cursor_left(&words) >= 8; mask &= mask - 1) {
        const uint32_t number = register_number((uint32_t)__builtin_ctzll(mask));
        const uint64_t value = cursor_fixed(&words, 8);
        if (number == PERF_PC) {
            registers->pc = value;
        } else if (number < REGISTER_COUNT) {
            registers->value[number] = value;
            registers->known |= REGISTER_BIT(number);
        }
    }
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
    struct cursor rest = cursor_at(&target->stack, address);
    const struct cursor part = cursor_take(&rest, size);
    if (!part.failed)
        memcpy(out, part.at, size);
    else if (!find_code(target, address, true))
        target->has_run_out = true;
    return !part.failed;
}

void walk_copy(const struct stack_copy *copy, code_finder *find, void *context, struct stack *stack)
{
    struct registers registers;
    load_registers(copy, &registers);
    if (!registers.pc || !(registers.known & REGISTER_BIT(REGISTER_SP))) {
        stack->depth = 0;
        if (registers.pc && stack->capacity)
            stack->frames[stack->depth++] = registers.pc + 1;
        stack->status = WALK_FAILED;
        return;
    }
    struct copy_target self = {.target = {.find_code = find_code,
                                          .confirm = confirm,
                                          .read = read_copy,
                                          .stack = {copy->bytes.at, registers.value[REGISTER_SP],
                                                    cursor_left(&copy->bytes)},
                                          .is_copy = true},
                               .find = find,
                               .context = context};
    walk_stack(&self.target, &registers, stack);
}
