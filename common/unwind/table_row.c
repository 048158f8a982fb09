#include "common/unwind/table_row.h"

#include <dwarf.h>

enum {
    /* In one run. The largest functions that compilers write take some thousands. */
    MAX_OPERATIONS = 1 << 20,
};

struct machine {
    const struct frame_description *description;
    struct cfi_row *row;
    const struct cfi_row *initial;
    uint64_t pc;
    uint32_t operations;
};

static uint64_t column_of(const struct machine *machine, uint64_t number)
{
    if (number == machine->description->return_column)
        return COLUMN_RETURN;
    return number < REGISTER_COUNT ? number : COLUMN_IGNORED;
}

static struct cfi_cell register_cell(uint64_t number, int64_t offset)
{
    return (struct cfi_cell){.mode = number < REGISTER_COUNT ? CELL_VALUE : CELL_UNTRACKED,
                             .base = (uint8_t)number,
                             .offset = offset};
}

static int64_t scaled(const struct machine *machine, uint64_t factored)
{
    return (int64_t)(factored * (uint64_t)machine->description->data_factor);
}

static struct cfi_cell frame_cell(const struct machine *machine, uint8_t mode,
                                  uint64_t factored_offset)
{
    return (struct cfi_cell){
        .mode = mode, .base = BASE_CFA, .offset = scaled(machine, factored_offset)};
}

static void set_expression(struct cfi_cell *cell, uint8_t mode, struct cursor *program)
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
    struct cfi_cell *cell = &machine->row->cell[column];
    switch (operation) {
    case DW_CFA_offset_extended:
        *cell = frame_cell(machine, CELL_MEMORY, cursor_varint(program));
        return true;
    case DW_CFA_offset_extended_sf:
        *cell = frame_cell(machine, CELL_MEMORY, (uint64_t)cursor_sleb(program));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        *cell = frame_cell(machine, CELL_MEMORY, 0 - cursor_varint(program));
        return true;
    case DW_CFA_val_offset:
        *cell = frame_cell(machine, CELL_VALUE, cursor_varint(program));
        return true;
    case DW_CFA_val_offset_sf:
        *cell = frame_cell(machine, CELL_VALUE, (uint64_t)cursor_sleb(program));
        return true;
    case DW_CFA_restore_extended:
        *cell = machine->initial->cell[column];
        return true;
    case DW_CFA_undefined:
        cell->mode = CELL_UNDEFINED;
        return true;
    case DW_CFA_same_value:
        *cell = register_cell(number, 0);
        return true;
    case DW_CFA_register:
        *cell = register_cell(cursor_varint(program), 0);
        return true;
    case DW_CFA_expression:
        set_expression(cell, CELL_COMPUTED_MEMORY, program);
        return true;
    case DW_CFA_val_expression:
        set_expression(cell, CELL_COMPUTED_VALUE, program);
        return true;
    case DW_CFA_def_cfa:
        machine->row->cfa = register_cell(number, (int64_t)cursor_varint(program));
        return true;
    case DW_CFA_def_cfa_sf:
        machine->row->cfa = register_cell(number, scaled(machine, (uint64_t)cursor_sleb(program)));
        return true;
    case DW_CFA_def_cfa_register:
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
    switch (operation < DW_CFA_advance_loc ? operation : operation - operand) {
    case DW_CFA_advance_loc:
        return advance(machine, operand);
    case DW_CFA_offset:
        return run_register_operation(machine, DW_CFA_offset_extended, operand, program);
    case DW_CFA_restore:
        return run_register_operation(machine, DW_CFA_restore_extended, operand, program);
    case DW_CFA_advance_loc1:
        return advance(machine, cursor_fixed(program, 1));
    case DW_CFA_advance_loc2:
        return advance(machine, cursor_fixed(program, 2));
    case DW_CFA_advance_loc4:
        return advance(machine, cursor_fixed(program, 4));
    case DW_CFA_remember_state: /* see skip_if_restored */
        return true;
    case DW_CFA_restore_state: /* with nothing remembered */
        return false;
    case DW_CFA_def_cfa_offset:
        machine->row->cfa.offset = (int64_t)cursor_varint(program);
        return true;
    case DW_CFA_def_cfa_offset_sf:
        machine->row->cfa.offset = scaled(machine, (uint64_t)cursor_sleb(program));
        return true;
    case DW_CFA_def_cfa_expression: /* the offset stays, for a later change of register alone */
        set_expression(&machine->row->cfa, CELL_COMPUTED_VALUE, program);
        return true;
    case DW_CFA_GNU_args_size:
        cursor_varint(program);
        return true;
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: /* aarch64 signs return addresses, which we always strip */
        return true;
    default:
        return run_register_operation(machine, operation, cursor_varint(program), program);
    }
}

/* What lies between remembering a state and restoring it changes only the address. So no state
 * need be stored, however deep they nest: a stretch that ends by `pc` is passed over. */
static void skip_if_restored(struct machine *machine, struct cursor *program, uint64_t pc)
{
    struct cfi_row discarded = *machine->row;
    struct machine ahead = *machine;
    ahead.row = &discarded;
    struct cursor rest = *program;
    for (uint32_t depth = 1; cursor_left(&rest) && ahead.pc <= pc;) {
        depth += *rest.at == DW_CFA_remember_state;
        if (*rest.at != DW_CFA_restore_state) {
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
        const bool remembers = *program.at == DW_CFA_remember_state;
        if (!run_operation(machine, &program))
            return false;
        if (remembers)
            skip_if_restored(machine, &program, pc);
    }
    return !program.failed;
}

bool table_row(const struct frame_description *description, uint64_t pc, struct cfi_row *row)
{
    struct cfi_row initial = {.cfa.mode = CELL_UNTRACKED};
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
