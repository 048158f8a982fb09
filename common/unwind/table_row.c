#include "common/unwind/table_row.h"

enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_1 = 0x02,
    CFA_ADVANCE_2 = 0x03,
    CFA_ADVANCE_4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEFINE = 0x0c,
    CFA_DEFINE_REGISTER = 0x0d,
    CFA_DEFINE_OFFSET = 0x0e,
    CFA_DEFINE_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_SIGNED = 0x11,
    CFA_DEFINE_SIGNED = 0x12,
    CFA_DEFINE_OFFSET_SIGNED = 0x13,
    CFA_VALUE_OFFSET = 0x14,
    CFA_VALUE_OFFSET_SIGNED = 0x15,
    CFA_VALUE_EXPRESSION = 0x16,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_ARGS_SIZE = 0x2e,
    CFA_OFFSET_NEGATED = 0x2f,
    /* These three carry an operand in their low six bits. */
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,

    /* In one run. The largest functions that compilers write take some thousands. */
    MAX_OPERATIONS = 1 << 20,
};

struct machine {
    const struct frame_description *description;
    struct row *row;
    const struct row *initial;
    uint64_t pc;
    uint32_t operations;
};

static uint64_t column_of(const struct machine *machine, uint64_t number)
{
    if (number == machine->description->return_column)
        return COLUMN_RETURN;
    return number < REGISTER_COUNT ? number : COLUMN_IGNORED;
}

static struct cell register_cell(uint64_t number, int64_t offset)
{
    return (struct cell){.mode = number < REGISTER_COUNT ? CELL_VALUE : CELL_UNTRACKED,
                         .base = (uint8_t)number,
                         .offset = offset};
}

static int64_t scaled(const struct machine *machine, uint64_t factored)
{
    return (int64_t)(factored * (uint64_t)machine->description->data_factor);
}

static struct cell frame_cell(const struct machine *machine, uint8_t mode, uint64_t factored_offset)
{
    return (struct cell){
        .mode = mode, .base = BASE_CFA, .offset = scaled(machine, factored_offset)};
}

static void set_expression(struct cell *cell, uint8_t mode, struct cursor *program)
{
    const struct cursor expression = cursor_string(program);
    cell->mode = mode;
    cell->expression = expression.at;
    cell->expression_size = (uint32_t)cursor_left(&expression);
}

static bool run_register_operation(struct machine *machine, uint8_t operation, uint64_t number,
                                   struct cursor *program)
{
    const uint64_t column = column_of(machine, number);
    struct cell *cell = &machine->row->cell[column];
    switch (operation) {
    case CFA_OFFSET_EXTENDED:
        *cell = frame_cell(machine, CELL_MEMORY, cursor_varint(program));
        return true;
    case CFA_OFFSET_SIGNED:
        *cell = frame_cell(machine, CELL_MEMORY, (uint64_t)cursor_sleb(program));
        return true;
    case CFA_OFFSET_NEGATED:
        *cell = frame_cell(machine, CELL_MEMORY, 0 - cursor_varint(program));
        return true;
    case CFA_VALUE_OFFSET:
        *cell = frame_cell(machine, CELL_VALUE, cursor_varint(program));
        return true;
    case CFA_VALUE_OFFSET_SIGNED:
        *cell = frame_cell(machine, CELL_VALUE, (uint64_t)cursor_sleb(program));
        return true;
    case CFA_RESTORE_EXTENDED:
        *cell = machine->initial->cell[column];
        return true;
    case CFA_UNDEFINED:
        cell->mode = CELL_UNDEFINED;
        return true;
    case CFA_SAME_VALUE:
        *cell = register_cell(number, 0);
        return true;
    case CFA_REGISTER:
        *cell = register_cell(cursor_varint(program), 0);
        return true;
    case CFA_EXPRESSION:
        set_expression(cell, CELL_COMPUTED_MEMORY, program);
        return true;
    case CFA_VALUE_EXPRESSION:
        set_expression(cell, CELL_COMPUTED_VALUE, program);
        return true;
    case CFA_DEFINE:
        machine->row->cfa = register_cell(number, (int64_t)cursor_varint(program));
        return true;
    case CFA_DEFINE_SIGNED:
        machine->row->cfa = register_cell(number, scaled(machine, (uint64_t)cursor_sleb(program)));
        return true;
    case CFA_DEFINE_REGISTER:
        machine->row->cfa = register_cell(number, machine->row->cfa.offset);
        return true;
    default:
        return false;
    }
}

static bool advance(struct machine *machine, uint64_t distance)
{
    machine->pc += distance * machine->description->code_factor;
    return true;
}

static bool run_operation(struct machine *machine, struct cursor *program)
{
    if (++machine->operations > MAX_OPERATIONS)
        return false;
    const uint8_t operation = *program->at++;
    const uint8_t operand = operation & 0x3f;
    switch (operation < CFA_ADVANCE ? operation : operation - operand) {
    case CFA_ADVANCE:
        return advance(machine, operand);
    case CFA_OFFSET:
        return run_register_operation(machine, CFA_OFFSET_EXTENDED, operand, program);
    case CFA_RESTORE:
        return run_register_operation(machine, CFA_RESTORE_EXTENDED, operand, program);
    case CFA_ADVANCE_1:
        return advance(machine, cursor_fixed(program, 1));
    case CFA_ADVANCE_2:
        return advance(machine, cursor_fixed(program, 2));
    case CFA_ADVANCE_4:
        return advance(machine, cursor_fixed(program, 4));
    case CFA_REMEMBER_STATE: /* see skip_if_restored */
        return true;
    case CFA_RESTORE_STATE: /* with nothing remembered */
        return false;
    case CFA_DEFINE_OFFSET:
        machine->row->cfa.offset = (int64_t)cursor_varint(program);
        return true;
    case CFA_DEFINE_OFFSET_SIGNED:
        machine->row->cfa.offset = scaled(machine, (uint64_t)cursor_sleb(program));
        return true;
    case CFA_DEFINE_EXPRESSION: /* the offset stays, for a later change of register alone */
        set_expression(&machine->row->cfa, CELL_COMPUTED_VALUE, program);
        return true;
    case CFA_ARGS_SIZE:
        cursor_varint(program);
        return true;
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: /* every return address is stripped of its signature anyway */
        return true;
    default:
        return run_register_operation(machine, operation, cursor_varint(program), program);
    }
}

/* What lies between remembering a state and restoring it changes only the address. So no state
 * need be stored, however deep they nest: a stretch that ends by `pc` is passed over. */
static void skip_if_restored(struct machine *machine, struct cursor *program, uint64_t pc)
{
    struct row discarded = *machine->row;
    struct machine ahead = *machine;
    ahead.row = &discarded;
    struct cursor rest = *program;
    for (uint32_t depth = 1; cursor_left(&rest) && ahead.pc <= pc;) {
        depth += *rest.at == CFA_REMEMBER_STATE;
        if (*rest.at != CFA_RESTORE_STATE) {
            if (!run_operation(&ahead, &rest))
                break;
            continue;
        }
        rest.at++;
        if (--depth == 0) {
            machine->pc = ahead.pc;
            *program = rest;
            break;
        }
    }
    machine->operations = ahead.operations;
}

static bool run(struct machine *machine, struct cursor program, uint64_t pc)
{
    while (cursor_left(&program) && machine->pc <= pc) {
        const bool remembers = *program.at == CFA_REMEMBER_STATE;
        if (!run_operation(machine, &program))
            return false;
        if (remembers)
            skip_if_restored(machine, &program, pc);
    }
    return !program.failed;
}

bool table_row(const struct frame_description *description, uint64_t pc, struct row *row)
{
    struct row initial = {.cfa.mode = CELL_UNTRACKED};
    for (uint32_t number = 0; number < REGISTER_COUNT; number++)
        if (number != REGISTER_SP && number != description->return_column)
            initial.cell[number] = register_cell(number, 0);
    initial.cell[COLUMN_RETURN] = register_cell(description->return_column, 0);
    *row = initial;
    struct machine machine = {description, row, &initial, description->start, 0};
    if (!run(&machine, description->common_program, pc))
        return false;
    initial = *row;
    return run(&machine, description->program, pc);
}
