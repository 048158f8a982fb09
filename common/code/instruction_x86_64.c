#include "common/code/instruction.h"

#include <Zydis/Zydis.h>
#include <glib.h>

enum { NEARBY = 12 }; /* instructions before a jump in which compilers index and bound its table */

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode_fully(const struct span *code, uint64_t address, struct decoded *decoded)
{
    const struct cursor bytes = cursor_at(code, address);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return !bytes.failed &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes.at, cursor_left(&bytes),
                                               &decoded->instruction, decoded->operands));
}

static enum control control_of(const struct decoded *decoded, const struct instruction *so_far)
{
    switch (decoded->instruction.meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return CONTROL_CALL;
    case ZYDIS_CATEGORY_RET:
        return CONTROL_LEAVE;
    case ZYDIS_CATEGORY_COND_BR:
        return decoded->instruction.raw.imm[0].is_relative ? CONTROL_BRANCH : CONTROL_NEXT;
    default:
        if (decoded->instruction.mnemonic != ZYDIS_MNEMONIC_JMP)
            return CONTROL_NEXT;
        if (decoded->instruction.raw.imm[0].is_relative)
            return CONTROL_JUMP;
        return so_far->reference ? CONTROL_LEAVE : CONTROL_COMPUTED_JUMP;
    }
}

static bool decode(const struct span *code, uint64_t address, struct instruction *instruction)
{
    struct decoded decoded;
    if (!decode_fully(code, address, &decoded))
        return false;
    const ZydisDecodedInstruction *raw = &decoded.instruction;
    const uint64_t next = address + raw->length;
    *instruction = (struct instruction){
        .address = address,
        .length = raw->length,
        .target = raw->raw.imm[0].is_relative ? next + raw->raw.imm[0].value.u : 0,
        .is_repeated = raw->attributes &
                       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)};
    const bool is_control =
        raw->meta.category == ZYDIS_CATEGORY_CALL || raw->meta.category == ZYDIS_CATEGORY_RET;
    for (int i = 0; i < (is_control ? raw->operand_count_visible : raw->operand_count); i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || raw->mnemonic == ZYDIS_MNEMONIC_NOP)
            continue;
        if (operand->mem.base == ZYDIS_REGISTER_RIP)
            instruction->reference = next + (uint64_t)operand->mem.disp.value;
        if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        instruction->loads |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
        instruction->stores |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    }
    instruction->control = (uint8_t)control_of(&decoded, instruction);
    return true;
}

/* Intel syntax: Zydis's AT&T style drops the star that marks an indirect jump. */
static char *text(const struct span *code, uint64_t address)
{
    static const ZydisFormatterProperty unpadded[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                                      ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                                      ZYDIS_FORMATTER_PROP_IMM_PADDING};
    struct decoded decoded;
    ZydisFormatter formatter;
    char buffer[256];
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (size_t i = 0; i < COUNT_OF(unpadded); i++)
        ZydisFormatterSetProperty(&formatter, unpadded[i], (ZyanUPointer)ZYDIS_PADDING_DISABLED);
    const bool is_valid =
        decode_fully(code, address, &decoded) &&
        ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
            &formatter, &decoded.instruction, decoded.operands,
            decoded.instruction.operand_count_visible, buffer, sizeof buffer, address, NULL));
    return g_strdup(is_valid ? buffer : "(bad)");
}

struct history {
    const struct span *code;
    const struct instruction *instructions;
};

static ZydisRegister whole(ZydisRegister reg)
{
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

/* Moves *index back, at most `reach` places, to the last instruction that wrote `reg`. */
static bool find_writer(const struct history *history, ZydisRegister reg, size_t *index,
                        size_t reach, struct decoded *writer)
{
    while (*index && reach--) {
        if (!decode_fully(history->code, history->instructions[--*index].address, writer))
            return false;
        const ZydisDecodedOperand *first = &writer->operands[0];
        if (writer->instruction.operand_count_visible &&
            first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            whole(first->reg.value) == whole(reg))
            return true;
    }
    return false;
}

/* A table's address may be loaded far ahead of a loop, with another exit's epilogue in between. */
static uint64_t address_in(const struct history *history, ZydisRegister reg, size_t index)
{
    struct decoded writer;
    while (find_writer(history, reg, &index, SIZE_MAX, &writer))
        if (writer.instruction.mnemonic != ZYDIS_MNEMONIC_POP)
            return writer.instruction.mnemonic == ZYDIS_MNEMONIC_LEA
                       ? history->instructions[index].reference
                       : 0;
    return 0;
}

/* "cmp index, N; ja default" just before the table is used. */
static uint32_t bound_before(const struct history *history, size_t index)
{
    struct decoded branch, compare;
    for (size_t reach = NEARBY; index > 1 && reach; reach--) {
        if (history->instructions[--index].control == CONTROL_NEXT)
            continue;
        const bool is_bound =
            decode_fully(history->code, history->instructions[index].address, &branch) &&
            decode_fully(history->code, history->instructions[index - 1].address, &compare) &&
            branch.instruction.mnemonic == ZYDIS_MNEMONIC_JNBE &&
            compare.instruction.mnemonic == ZYDIS_MNEMONIC_CMP &&
            compare.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
            compare.operands[1].imm.value.u < UINT16_MAX;
        return is_bound ? (uint32_t)compare.operands[1].imm.value.u + 1 : 0;
    }
    return 0;
}

/* Position-dependent code: [table + index * 8]. */
static bool is_absolute_table(const ZydisDecodedOperand *operand, struct jump_table *table)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.base != ZYDIS_REGISTER_NONE ||
        operand->mem.scale != 8)
        return false;
    table->address = (uint64_t)operand->mem.disp.value;
    table->entry_size = 8;
    return true;
}

/* Position-independent code: `entry` was loaded from the table whose address is in `base`. */
static bool is_relative_table(const struct history *history, size_t sum, ZydisRegister entry,
                              ZydisRegister base, struct jump_table *table)
{
    struct decoded load;
    size_t index = sum;
    if (!find_writer(history, entry, &index, NEARBY, &load) ||
        !history->instructions[index].loads || load.operands[1].type != ZYDIS_OPERAND_TYPE_MEMORY ||
        load.operands[1].size != 32 || load.operands[1].mem.index == ZYDIS_REGISTER_NONE)
        return false;
    table->address = table->base = address_in(history, base, sum);
    table->entry_size = 4;
    table->is_signed = true;
    return table->address &&
           (address_in(history, load.operands[1].mem.base, index) == table->address ||
            address_in(history, load.operands[1].mem.index, index) == table->address);
}

static bool find_jump_table(const struct span *code, const struct instruction *instructions,
                            size_t count, struct jump_table *table)
{
    const struct history history = {code, instructions};
    size_t index = count - 1;
    struct decoded jump, writer;
    *table = (struct jump_table){.count = bound_before(&history, index)};
    if (!decode_fully(code, instructions[index].address, &jump))
        return false;
    if (jump.operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
        return is_absolute_table(&jump.operands[0], table);
    if (!find_writer(&history, jump.operands[0].reg.value, &index, NEARBY, &writer))
        return false;
    const ZydisDecodedOperand *source = &writer.operands[1];
    if (writer.instruction.mnemonic == ZYDIS_MNEMONIC_MOV)
        return is_absolute_table(source, table);
    const bool is_add = writer.instruction.mnemonic == ZYDIS_MNEMONIC_ADD &&
                        source->type == ZYDIS_OPERAND_TYPE_REGISTER;
    if (!is_add && writer.instruction.mnemonic != ZYDIS_MNEMONIC_LEA)
        return false;
    const ZydisRegister a = is_add ? writer.operands[0].reg.value : source->mem.base;
    const ZydisRegister b = is_add ? source->reg.value : source->mem.index;
    return is_relative_table(&history, index, a, b, table) ||
           is_relative_table(&history, index, b, a, table);
}

enum { ARGUMENT_VECTORS = 8 };
enum { RAX = 1 << 0, RBX = 1 << 3, RSP = 1 << 4, RBP = 1 << 5, R12_TO_R15 = 0xf << 12 };

static uint32_t mask_of(ZydisRegister reg)
{
    return ZydisRegisterGetClass(whole(reg)) == ZYDIS_REGCLASS_GPR64
               ? UINT32_C(1) << ZydisRegisterGetId(whole(reg))
               : 0;
}

/* For an instruction whose first operand is a general register of 32 bits or more. */
static void find_form(const struct decoded *decoded, struct register_use *use)
{
    const ZydisDecodedOperand *source = &decoded->operands[1];
    const ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    const bool is_immediate = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE,
               is_general =
                   source->type == ZYDIS_OPERAND_TYPE_REGISTER && mask_of(source->reg.value);
    if (mnemonic == ZYDIS_MNEMONIC_XOR && is_general &&
        source->reg.value == decoded->operands[0].reg.value) {
        use->form = USE_CONSTANT;
        use->reads = 0;
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV && is_immediate) {
        use->form = USE_CONSTANT;
        use->constant = source->imm.value.s;
    } else if ((mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVSXD) &&
               is_general) {
        use->form = USE_COPY;
    } else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) && is_immediate) {
        use->form = USE_STEP;
        use->constant = mnemonic == ZYDIS_MNEMONIC_ADD ? source->imm.value.s : -source->imm.value.s;
    } else if (mnemonic == ZYDIS_MNEMONIC_ADD && is_general && use->reads != use->writes) {
        use->form = USE_SUM;
    } else if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC) {
        use->form = USE_STEP;
        use->constant = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE &&
               use->reads == use->writes) {
        use->form = USE_STEP;
        use->constant = source->mem.disp.value;
    }
}

static struct register_use registers(const struct span *code, uint64_t address)
{
    struct decoded decoded;
    if (!decode_fully(code, address, &decoded))
        return (struct register_use){.reads = UINT32_MAX, .writes = UINT32_MAX};
    const ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    struct register_use use = {0};
    for (int i = 0; i < decoded.instruction.operand_count && mnemonic != ZYDIS_MNEMONIC_NOP; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            const uint32_t parts = mask_of(operand->mem.base) | mask_of(operand->mem.index);
            use.reads |= parts;
            use.displacement = operand->mem.disp.value;
            use.address |= operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? 0 : parts;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            const uint32_t mask = mask_of(operand->reg.value);
            use.reads |= operand->actions != ZYDIS_OPERAND_ACTION_WRITE ? mask : 0;
            use.writes |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? mask : 0;
            if (!mask && i < decoded.instruction.operand_count_visible) {
                use.has_other_registers = true;
                use.has_late_vectors |= ZydisRegisterGetId(operand->reg.value) >= ARGUMENT_VECTORS;
            }
        }
    }
    const char *name = ZydisMnemonicGetString(mnemonic);
    if (decoded.instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK || strstr(name, "xchg") ||
        strstr(name, "div") || strstr(name, "sqrt"))
        use.pace = PACE_SLOW;
    else if (use.has_other_registers && (strstr(name, "add") || strstr(name, "sub")))
        use.pace = PACE_SUMMING;
    const ZydisDecodedOperand *first = &decoded.operands[0];
    if (mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
        use.form = USE_SYSTEM_CALL;
        use.writes |= RAX;
    } else if (mnemonic == ZYDIS_MNEMONIC_NOP && decoded.instruction.length > 1) {
        use.form = USE_PADDING;
    } else if (mnemonic == ZYDIS_MNEMONIC_PAUSE) {
        use.form = USE_PAUSE;
    } else if (use.writes && first->type == ZYDIS_OPERAND_TYPE_REGISTER && first->size >= 32 &&
               use.writes == mask_of(first->reg.value)) {
        find_form(&decoded, &use);
    }
    return use;
}

const struct architecture architecture_x86_64 = {
    .decode = decode,
    .text = text,
    .find_jump_table = find_jump_table,
    .registers = registers,
    .alignment = 1,
    .call_number = RAX,
    .preserved = RBX | R12_TO_R15,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .system_call = 0x050f,
    .system_call_length = 2,
};
