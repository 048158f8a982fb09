#include "collector/unwind/table_rule.h"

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
    CFA_VALUE_EXPRESSION = 0x16,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_ARGS_SIZE = 0x2e,
    /* These three carry an operand in their low six bits. */
    CFA_ADVANCE = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,

    OP_DEREF = 0x06,
    OP_BREG0 = 0x70,

    MAX_REMEMBERED = 8,
};

enum column { COLUMN_RETURN, COLUMN_FP, COLUMN_BASE, COLUMN_SP, COLUMN_IGNORED, COLUMNS };

/* Like a location, but with room for what a rule cannot hold. */
struct cell {
    enum { CELL_UNDEFINED, CELL_VALUE, CELL_MEMORY, CELL_COMPLEX } mode;
    uint64_t base;
    int64_t offset;
};

struct row {
    struct cell cfa, cell[COLUMNS];
};

struct machine {
    const struct frame_description *description;
    struct row row, initial, remembered[MAX_REMEMBERED];
    uint32_t remembered_count;
    uint64_t pc;
};

static enum column column_of(const struct machine *machine, uint64_t number)
{
    if (number == machine->description->return_column)
        return COLUMN_RETURN;
    return number == REGISTER_FP     ? COLUMN_FP
           : number == REGISTER_BASE ? COLUMN_BASE
           : number == REGISTER_SP   ? COLUMN_SP
                                     : COLUMN_IGNORED;
}

static struct cell register_cell(uint64_t number, int64_t offset)
{
    return (struct cell){number < REGISTER_COUNT ? CELL_VALUE : CELL_COMPLEX, number, offset};
}

static int64_t scaled(const struct machine *machine, uint64_t factored)
{
    return (int64_t)(factored * (uint64_t)machine->description->data_factor);
}

static struct cell saved_cell(const struct machine *machine, uint64_t factored_offset)
{
    return (struct cell){CELL_MEMORY, BASE_CFA, scaled(machine, factored_offset)};
}

/* Understands "register + offset", loaded at most once: what gcc emits around a realigned stack. */
static struct cell expression_cell(struct cursor expression, bool is_address)
{
    const uint64_t number = cursor_fixed(&expression, 1) - OP_BREG0;
    struct cell cell = register_cell(number, cursor_sleb(&expression));
    if (!is_address && cursor_left(&expression) == 1 && *expression.at == OP_DEREF) {
        expression.at++;
        is_address = true;
    }
    if (expression.failed || cursor_left(&expression))
        cell.mode = CELL_COMPLEX;
    else if (is_address && cell.mode == CELL_VALUE)
        cell.mode = CELL_MEMORY;
    return cell;
}

static bool run_register_operation(struct machine *machine, uint8_t operation, uint64_t number,
                                   struct cursor *program)
{
    const enum column column = column_of(machine, number);
    struct cell *cell = &machine->row.cell[column];
    switch (operation) {
    case CFA_OFFSET_EXTENDED:
        *cell = saved_cell(machine, cursor_varint(program));
        return true;
    case CFA_OFFSET_SIGNED:
        *cell = saved_cell(machine, (uint64_t)cursor_sleb(program));
        return true;
    case CFA_RESTORE_EXTENDED:
        *cell = machine->initial.cell[column];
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
    case CFA_VALUE_EXPRESSION:
        *cell = expression_cell(cursor_string(program), operation == CFA_EXPRESSION);
        return true;
    case CFA_DEFINE:
        machine->row.cfa = register_cell(number, (int64_t)cursor_varint(program));
        return true;
    case CFA_DEFINE_SIGNED:
        machine->row.cfa = register_cell(number, scaled(machine, (uint64_t)cursor_sleb(program)));
        return true;
    case CFA_DEFINE_REGISTER:
        machine->row.cfa = register_cell(number, machine->row.cfa.offset);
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
    case CFA_REMEMBER_STATE:
        if (machine->remembered_count == MAX_REMEMBERED)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case CFA_RESTORE_STATE:
        if (!machine->remembered_count)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case CFA_DEFINE_OFFSET:
        machine->row.cfa.offset = (int64_t)cursor_varint(program);
        return true;
    case CFA_DEFINE_OFFSET_SIGNED:
        machine->row.cfa.offset = scaled(machine, (uint64_t)cursor_sleb(program));
        return true;
    case CFA_DEFINE_EXPRESSION:
        machine->row.cfa = expression_cell(cursor_string(program), false);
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

static bool run(struct machine *machine, struct cursor program, uint64_t pc)
{
    while (cursor_left(&program) && machine->pc <= pc)
        if (!run_operation(machine, &program))
            return false;
    return !program.failed;
}

static bool narrow(struct cell cell, struct location *location)
{
    if (cell.mode == CELL_UNDEFINED)
        return true;
    *location = location_at(cell.mode == CELL_VALUE ? LOCATION_VALUE : LOCATION_MEMORY,
                            (uint32_t)cell.base, cell.offset);
    return cell.mode != CELL_COMPLEX && location->mode != LOCATION_UNKNOWN;
}

struct rule table_rule(const struct frame_description *description, uint64_t pc)
{
    if (description->is_signal_frame)
        return (struct rule){.kind = RULE_SIGNAL};

    struct machine machine; /* not cleared: `remembered` is large */
    machine.description = description;
    machine.remembered_count = 0;
    machine.pc = description->start;
    machine.initial = machine.row =
        (struct row){.cfa.mode = CELL_COMPLEX,
                     .cell = {[COLUMN_RETURN] = register_cell(description->return_column, 0),
                              [COLUMN_FP] = register_cell(REGISTER_FP, 0),
                              [COLUMN_BASE] = register_cell(REGISTER_BASE, 0)}};
    bool fits = run(&machine, description->common_program, pc);
    machine.initial = machine.row;
    fits = fits && run(&machine, description->program, pc);

    const struct cell *cell = machine.row.cell;
    if (fits && cell[COLUMN_RETURN].mode == CELL_UNDEFINED)
        return (struct rule){.kind = RULE_OUTERMOST};
    struct rule rule = {.kind = RULE_TABLE};
    fits = fits && cell[COLUMN_SP].mode == CELL_UNDEFINED && narrow(machine.row.cfa, &rule.cfa) &&
           narrow(cell[COLUMN_RETURN], &rule.return_address) && narrow(cell[COLUMN_FP], &rule.fp) &&
           narrow(cell[COLUMN_BASE], &rule.base);
    return fits ? rule : (struct rule){.kind = RULE_COMPLEX};
}
