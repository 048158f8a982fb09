#include "common/unwind/expression.h"

enum {
    MAX_VALUES = 32,
    MAX_OPERATIONS = 4096, /* an expression can loop */
};

/* Any failure fails the cursor, which ends the run. */
struct evaluation {
    struct cursor code;
    const uint8_t *start;
    struct walk_target *target;
    const struct registers *registers;
    uint64_t values[MAX_VALUES];
    uint32_t count;
};

static uint64_t fail(struct evaluation *run)
{
    cursor_fail(&run->code);
    return 0;
}

static void push(struct evaluation *run, uint64_t value)
{
    if (run->count < MAX_VALUES)
        run->values[run->count++] = value;
    else
        fail(run);
}

static uint64_t pop(struct evaluation *run)
{
    return run->count ? run->values[--run->count] : fail(run);
}

static uint64_t peek(struct evaluation *run, uint64_t depth)
{
    return depth < run->count ? run->values[run->count - 1 - depth] : fail(run);
}

/* Moves the top value below that many others. */
static void sink(struct evaluation *run, uint32_t depth)
{
    const uint64_t top = peek(run, 0);
    if (depth >= run->count) {
        fail(run);
        return;
    }
    uint64_t *place = &run->values[run->count - 1];
    for (; depth--; place--)
        place[0] = place[-1];
    *place = top;
}

static uint64_t register_value(struct evaluation *run, uint64_t number)
{
    const struct registers *registers = run->registers;
    if (number == REGISTER_COUNT) /* both architectures number the PC after the general registers */
        return registers->pc;
    return number < REGISTER_COUNT && registers->known & REGISTER_BIT(number)
               ? registers->value[number]
               : fail(run);
}

static uint64_t register_plus_offset(struct evaluation *run, uint64_t number)
{
    const uint64_t offset = (uint64_t)cursor_sleb(&run->code);
    return register_value(run, number) + offset;
}

/* The operations come in pairs, unsigned and signed, for 1, 2, 4 and 8 bytes. */
static uint64_t fixed_constant(struct evaluation *run, uint32_t operation)
{
    const uint32_t size = 1U << (operation - DW_OP_const1u) / 2;
    const uint64_t value = cursor_fixed(&run->code, size);
    return (operation - DW_OP_const1u) % 2 ? (uint64_t)sign_extend(value, 8 * size) : value;
}

static uint64_t load(struct evaluation *run, uint64_t size)
{
    const uint64_t address = pop(run);
    uint64_t value = 0;
    const bool is_read =
        size == sizeof value
            ? target_read_word(run->target, address, &value)
            : size < sizeof value && run->target->read(run->target, address, &value, size);
    return is_read ? value : fail(run);
}

static void branch(struct evaluation *run, bool is_taken)
{
    const int64_t distance = sign_extend(cursor_fixed(&run->code, 2), 16);
    if (!is_taken || run->code.failed)
        return;
    if (distance < run->start - run->code.at || distance > run->code.end - run->code.at)
        fail(run);
    else
        run->code.at += distance;
}

static uint64_t combine(struct evaluation *run, uint32_t operation)
{
    const uint64_t b = pop(run), a = pop(run);
    switch (operation) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div: /* the least number over -1 would trap */
        return b == UINT64_MAX ? 0 - a : b ? (uint64_t)((int64_t)a / (int64_t)b) : fail(run);
    case DW_OP_mod:
        return b ? a % b : fail(run);
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    default:
        return fail(run);
    }
}

/* For the operations that push one value. */
static uint64_t compute(struct evaluation *run, uint32_t operation)
{
    switch (operation) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return operation - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_const8s:
        return fixed_constant(run, operation);
    case DW_OP_constu:
        return cursor_varint(&run->code);
    case DW_OP_consts:
        return (uint64_t)cursor_sleb(&run->code);
    case DW_OP_reg0 ... DW_OP_reg31: /* DWARF forbids these here, but libgcc takes them */
        return register_value(run, operation - DW_OP_reg0);
    case DW_OP_regx:
        return register_value(run, cursor_varint(&run->code));
    case DW_OP_breg0 ... DW_OP_breg31:
        return register_plus_offset(run, operation - DW_OP_breg0);
    case DW_OP_bregx:
        return register_plus_offset(run, cursor_varint(&run->code));
    case DW_OP_dup:
        return peek(run, 0);
    case DW_OP_over:
        return peek(run, 1);
    case DW_OP_pick:
        return peek(run, cursor_fixed(&run->code, 1));
    case DW_OP_deref:
        return load(run, sizeof(uint64_t));
    case DW_OP_deref_size:
        return load(run, cursor_fixed(&run->code, 1));
    case DW_OP_abs:
        return (int64_t)peek(run, 0) < 0 ? 0 - pop(run) : pop(run);
    case DW_OP_neg:
        return 0 - pop(run);
    case DW_OP_not:
        return ~pop(run);
    case DW_OP_plus_uconst:
        return pop(run) + cursor_varint(&run->code);
    default:
        return combine(run, operation);
    }
}

bool expression_evaluate(struct cursor expression, const uint64_t *first,
                         struct walk_target *target, const struct registers *registers,
                         uint64_t *result)
{
    struct evaluation run = {
        .code = expression, .start = expression.at, .target = target, .registers = registers};
    if (first)
        push(&run, *first);
    for (uint32_t done = 0; cursor_left(&run.code); done++) {
        const uint32_t operation = *run.code.at++;
        if (done == MAX_OPERATIONS)
            return false;
        if (operation == DW_OP_skip || operation == DW_OP_bra)
            branch(&run, operation == DW_OP_skip || pop(&run));
        else if (operation == DW_OP_swap || operation == DW_OP_rot)
            sink(&run, operation == DW_OP_swap ? 1 : 2);
        else if (operation == DW_OP_drop)
            pop(&run);
        else if (operation != DW_OP_nop)
            push(&run, compute(&run, operation));
    }
    *result = pop(&run);
    return !run.code.failed;
}
