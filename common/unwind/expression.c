#include "common/unwind/expression.h"

enum {
    OP_CONST1U = 0x08,
    OP_CONST8S = 0x0f,
    OP_CONSTU = 0x10,
    OP_CONSTS = 0x11,
    OP_DUP = 0x12,
    OP_DROP = 0x13,
    OP_OVER = 0x14,
    OP_PICK = 0x15,
    OP_SWAP = 0x16,
    OP_ROT = 0x17,
    OP_ABS = 0x19,
    OP_AND = 0x1a,
    OP_DIV = 0x1b,
    OP_MINUS = 0x1c,
    OP_MOD = 0x1d,
    OP_MUL = 0x1e,
    OP_NEG = 0x1f,
    OP_NOT = 0x20,
    OP_OR = 0x21,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_SHR = 0x25,
    OP_SHRA = 0x26,
    OP_XOR = 0x27,
    OP_BRA = 0x28,
    OP_EQ = 0x29,
    OP_GE = 0x2a,
    OP_GT = 0x2b,
    OP_LE = 0x2c,
    OP_LT = 0x2d,
    OP_NE = 0x2e,
    OP_SKIP = 0x2f,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_REG0 = 0x50,
    OP_REG31 = 0x6f,
    OP_BREG31 = 0x8f,
    OP_REGX = 0x90,
    OP_BREGX = 0x92,
    OP_DEREF_SIZE = 0x94,
    OP_NOP = 0x96,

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
    const uint32_t size = 1U << (operation - OP_CONST1U) / 2;
    const uint64_t value = cursor_fixed(&run->code, size);
    return (operation - OP_CONST1U) % 2 ? (uint64_t)sign_extend(value, 8 * size) : value;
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
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_PLUS:
        return a + b;
    case OP_MINUS:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_DIV: /* the least number over -1 would trap */
        return b == UINT64_MAX ? 0 - a : b ? (uint64_t)((int64_t)a / (int64_t)b) : fail(run);
    case OP_MOD:
        return b ? a % b : fail(run);
    case OP_SHL:
        return b < 64 ? a << b : 0;
    case OP_SHR:
        return b < 64 ? a >> b : 0;
    case OP_SHRA:
        return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
    case OP_EQ:
        return a == b;
    case OP_NE:
        return a != b;
    case OP_GE:
        return (int64_t)a >= (int64_t)b;
    case OP_GT:
        return (int64_t)a > (int64_t)b;
    case OP_LE:
        return (int64_t)a <= (int64_t)b;
    case OP_LT:
        return (int64_t)a < (int64_t)b;
    default:
        return fail(run);
    }
}

/* For the operations that push one value. */
static uint64_t compute(struct evaluation *run, uint32_t operation)
{
    switch (operation) {
    case OP_LIT0 ... OP_LIT31:
        return operation - OP_LIT0;
    case OP_CONST1U ... OP_CONST8S:
        return fixed_constant(run, operation);
    case OP_CONSTU:
        return cursor_varint(&run->code);
    case OP_CONSTS:
        return (uint64_t)cursor_sleb(&run->code);
    case OP_REG0 ... OP_REG31: /* DWARF forbids these here, but libgcc takes them */
        return register_value(run, operation - OP_REG0);
    case OP_REGX:
        return register_value(run, cursor_varint(&run->code));
    case OP_BREG0 ... OP_BREG31:
        return register_plus_offset(run, operation - OP_BREG0);
    case OP_BREGX:
        return register_plus_offset(run, cursor_varint(&run->code));
    case OP_DUP:
        return peek(run, 0);
    case OP_OVER:
        return peek(run, 1);
    case OP_PICK:
        return peek(run, cursor_fixed(&run->code, 1));
    case OP_DEREF:
        return load(run, sizeof(uint64_t));
    case OP_DEREF_SIZE:
        return load(run, cursor_fixed(&run->code, 1));
    case OP_ABS:
        return (int64_t)peek(run, 0) < 0 ? 0 - pop(run) : pop(run);
    case OP_NEG:
        return 0 - pop(run);
    case OP_NOT:
        return ~pop(run);
    case OP_PLUS_UCONST:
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
        if (operation == OP_SKIP || operation == OP_BRA)
            branch(&run, operation == OP_SKIP || pop(&run));
        else if (operation == OP_SWAP || operation == OP_ROT)
            sink(&run, operation == OP_SWAP ? 1 : 2);
        else if (operation == OP_DROP)
            pop(&run);
        else if (operation != OP_NOP)
            push(&run, compute(&run, operation));
    }
    *result = pop(&run);
    return !run.code.failed;
}
