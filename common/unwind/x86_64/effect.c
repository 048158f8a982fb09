#include "common/unwind/effect.h"

#include <Zydis/Zydis.h>
#include <emmintrin.h>

enum { NO_REGISTER = 0xff, LONGEST_CALL = 8, RUN_UP = 48, SIEVE = 64 };

static void *(*find_function)(const char *name);
static __typeof__(ZydisDecoderInit) *_Atomic init_decoder;
static __typeof__(ZydisDecoderDecodeFull) *_Atomic decode_full;

void effect_init(void *(*find)(const char *name))
{
    find_function = find;
}

/* Threads may find the functions at the same time: they store the same values. */
static bool decode(struct cursor bytes, ZydisDecodedInstruction *instruction,
                   ZydisDecodedOperand *operands)
{
    if (!decode_full && find_function) {
        init_decoder = (__typeof__(ZydisDecoderInit) *)find_function("ZydisDecoderInit");
        if (init_decoder)
            decode_full =
                (__typeof__(ZydisDecoderDecodeFull) *)find_function("ZydisDecoderDecodeFull");
    }
    ZydisDecoder decoder;
    return decode_full && !bytes.failed &&
           ZYAN_SUCCESS(init_decoder(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64)) &&
           ZYAN_SUCCESS(
               decode_full(&decoder, bytes.at, cursor_left(&bytes), instruction, operands));
}

static uint32_t dwarf_number(uint32_t hardware_number)
{
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return hardware_number < 8 ? first_eight[hardware_number] : hardware_number;
}

static uint32_t whole_register(ZydisRegister reg)
{
    return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15
               ? dwarf_number(reg - ZYDIS_REGISTER_RAX)
               : NO_REGISTER;
}

static uint32_t enclosing_register(ZydisRegister reg)
{
    if (reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_R15D)
        return dwarf_number(reg - ZYDIS_REGISTER_EAX);
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15W)
        return dwarf_number(reg - ZYDIS_REGISTER_AX);
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_R15B) {
        const uint32_t place = reg - ZYDIS_REGISTER_AL; /* al to bl, ah to bh, then spl onwards */
        return dwarf_number(place < 4 ? place : place - 4);
    }
    return whole_register(reg);
}

static uint32_t register_operand(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(operand->reg.value)
                                                        : NO_REGISTER;
}

/* The base of a plain "offset(base)" operand. */
static uint32_t memory_base(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                   operand->mem.index == ZYDIS_REGISTER_NONE &&
                   operand->mem.segment != ZYDIS_REGISTER_FS &&
                   operand->mem.segment != ZYDIS_REGISTER_GS
               ? whole_register(operand->mem.base)
               : NO_REGISTER;
}

static bool add_move(struct effect *effect, enum move_kind kind, uint32_t reg, uint32_t base,
                     int64_t offset)
{
    if (reg == NO_REGISTER || base == NO_REGISTER)
        return false;
    effect_add_move(effect, kind, reg, base, offset);
    return true;
}

/* False if the instruction is none of those that move a stack or a saved register. */
static bool describe_moves(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
                           struct effect *effect)
{
    const ZydisDecodedOperand *to = &operands[0], *from = &operands[1];
    const uint32_t reg = register_operand(to);
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_PUSHFQ:
        effect->has_other_store = true;
        return add_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_SP, -8);
    case ZYDIS_MNEMONIC_POPFQ:
        return add_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_SP, 8);
    case ZYDIS_MNEMONIC_PUSH:
        effect->has_other_store = !add_move(effect, MOVE_STORE, reg, REGISTER_SP, -8);
        return add_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_SP, -8);
    case ZYDIS_MNEMONIC_POP:
        if (reg == REGISTER_SP)
            return add_move(effect, MOVE_LOAD, reg, reg, 0);
        add_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_SP, 8);
        effect->is_partial = !add_move(effect, MOVE_LOAD, reg, REGISTER_SP, -8);
        return true;
    case ZYDIS_MNEMONIC_ENTER:
        add_move(effect, MOVE_STORE, REGISTER_FP, REGISTER_SP, -8);
        add_move(effect, MOVE_ADD, REGISTER_FP, REGISTER_SP, -8);
        return add_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_FP, -(int64_t)to->imm.value.u);
    case ZYDIS_MNEMONIC_LEAVE:
        add_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_FP, 8);
        return add_move(effect, MOVE_LOAD, REGISTER_FP, REGISTER_FP, 0);
    case ZYDIS_MNEMONIC_MOV:
        return add_move(effect, MOVE_ADD, reg, register_operand(from), 0) ||
               add_move(effect, MOVE_LOAD, reg, memory_base(from), from->mem.disp.value) ||
               add_move(effect, MOVE_STORE, register_operand(from), memory_base(to),
                        to->mem.disp.value);
    case ZYDIS_MNEMONIC_LEA:
        return add_move(effect, MOVE_ADD, reg, memory_base(from), from->mem.disp.value);
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        return from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
               add_move(effect, MOVE_ADD, reg, reg,
                        mnemonic == ZYDIS_MNEMONIC_ADD ? from->imm.value.s : -from->imm.value.s);
    default:
        return false;
    }
}

static uint32_t wide_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size >= 32
               ? enclosing_register(operand->reg.value)
               : NO_REGISTER;
}

static void describe_narrow_move(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
                                 struct effect *effect)
{
    const bool is_copy = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVSXD ||
                         mnemonic == ZYDIS_MNEMONIC_CDQE;
    const ZydisDecodedOperand *from = &operands[1];
    const uint32_t reg =
        is_copy || mnemonic == ZYDIS_MNEMONIC_XOR ? wide_register(&operands[0]) : NO_REGISTER;
    if (reg == NO_REGISTER)
        return;
    if (!is_copy) {
        if (wide_register(from) == reg)
            effect_set_narrow_move(effect, MOVE_CONSTANT, reg, 0, 0);
    } else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        effect_set_narrow_move(effect, MOVE_CONSTANT, reg, 0, from->imm.value.s);
    } else if (wide_register(from) != NO_REGISTER) {
        effect_set_narrow_move(effect, MOVE_ADD, reg, wide_register(from), 0);
    } else if (memory_base(from) != NO_REGISTER) {
        effect_set_narrow_move(effect, MOVE_LOAD, reg, memory_base(from), from->mem.disp.value);
    }
}

static void describe_operand(const ZydisDecodedOperand *operand, struct effect *effect)
{
    const bool is_register = operand->type == ZYDIS_OPERAND_TYPE_REGISTER;
    if (!is_register && operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return;
    effect->has_other_store |= !is_register && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    const uint32_t reg = enclosing_register(is_register ? operand->reg.value : operand->mem.base);
    if (reg == NO_REGISTER)
        return;
    effect->used |= REGISTER_BIT(reg);
    if (is_register && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        effect->clobbered |= REGISTER_BIT(reg);
}

static enum flow flow_of(const ZydisDecodedInstruction *instruction,
                         const ZydisDecodedOperand *first, bool is_direct)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    case ZYDIS_CATEGORY_COND_BR:
        return is_direct ? FLOW_BRANCH : FLOW_NEXT;
    case ZYDIS_CATEGORY_UNCOND_BR:
        if (instruction->mnemonic != ZYDIS_MNEMONIC_JMP)
            return FLOW_NEXT; /* xabort */
        if (is_direct)
            return FLOW_JUMP;
        return first->type == ZYDIS_OPERAND_TYPE_MEMORY && first->mem.base == ZYDIS_REGISTER_RIP
                   ? FLOW_LINKED_JUMP
                   : FLOW_INDIRECT_JUMP;
    default:
        return instruction->mnemonic == ZYDIS_MNEMONIC_HLT ||
                       instruction->mnemonic == ZYDIS_MNEMONIC_UD2 ||
                       instruction->mnemonic == ZYDIS_MNEMONIC_INT3
                   ? FLOW_TRAP
                   : FLOW_NEXT;
    }
}

static uint64_t bytes_at(const struct span *code, uint64_t address, size_t size)
{
    struct cursor bytes = cursor_at(code, address);
    return cursor_fixed(&bytes, size);
}

/* Whether "add %reg, %entry" comes shortly before `address`. */
static bool follows_addition(const struct span *code, uint64_t address, ZydisRegister entry)
{
    const uint64_t number = (uint64_t)entry - ZYDIS_REGISTER_RAX;
    const uint64_t wanted = 0xc00148 | (number & 7) << 16 | number >> 3;
    for (uint64_t distance = 3; distance <= 16; distance++)
        if ((bytes_at(code, address - distance, 3) & 0xc7fffb) == wanted)
            return true;
    return false;
}

/* What a jump means where only the instruction before it can tell. */
static void describe_jump(const struct span *code, uint64_t address,
                          const ZydisDecodedInstruction *jump, const ZydisDecodedOperand *operand,
                          struct effect *effect)
{
    const uint64_t before = bytes_at(code, address - 3, 3);
    if (effect->flow == FLOW_INDIRECT_JUMP) {
        /* "add %base, %entry" in position-independent code, else "jmp *table(,%index,8)" */
        effect->is_switch = operand->type == ZYDIS_OPERAND_TYPE_MEMORY
                                ? operand->mem.base == ZYDIS_REGISTER_NONE
                                : follows_addition(code, address, operand->reg.value);
    } else if (effect->flow == FLOW_LINKED_JUMP && bytes_at(code, address - 6, 2) == 0x35ff) {
        /* The head of a PLT: the loader drops the two words pushed for it. */
        add_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_SP, 16);
    } else if (jump->mnemonic == ZYDIS_MNEMONIC_JNZ && effect->target < address &&
               (before & 0xc7fffb) == 0xc43948) {
        /* "cmp %limit, %rsp" closes a loop that probes the stack down to the limit. */
        const uint32_t limit = (uint32_t)((before >> 19 & 7) | (before & 4) << 1);
        add_move(effect, MOVE_ADD, REGISTER_SP, dwarf_number(limit), 0);
    }
}

bool effect_at(const struct span *code, uint64_t address, struct effect *effect)
{
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!decode(cursor_at(code, address), &instruction, operands))
        return false;

    const bool is_direct = instruction.raw.imm[0].is_relative;
    *effect = (struct effect){
        .length = instruction.length,
        .flow = flow_of(&instruction, operands, is_direct),
        .target = is_direct ? address + instruction.length + instruction.raw.imm[0].value.u : 0,
        .is_padding = instruction.mnemonic == ZYDIS_MNEMONIC_NOP ||
                      instruction.mnemonic == ZYDIS_MNEMONIC_INT3,
        .is_partial = instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL ||
                      instruction.meta.category == ZYDIS_CATEGORY_INTERRUPT,
        .is_entry_mark = instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64};
    if (effect->flow != FLOW_NEXT)
        describe_jump(code, address, &instruction, operands, effect);
    if (effect->flow != FLOW_NEXT || describe_moves(instruction.mnemonic, operands, effect))
        return true;
    for (uint8_t i = 0; i < instruction.operand_count && !effect->is_padding; i++)
        describe_operand(&operands[i], effect);
    describe_narrow_move(instruction.mnemonic, operands, effect);
    if (instruction.mnemonic == ZYDIS_MNEMONIC_AND && register_operand(operands) == REGISTER_SP &&
        operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.s < 0)
        effect->alignment = (uint32_t)-operands[1].imm.value.s;
    return true;
}

bool follows_call(const struct span *code, uint64_t address)
{
    for (uint32_t length = 2; length <= LONGEST_CALL; length++) {
        struct cursor bytes = cursor_at(code, address - length);
        const uint64_t opcode = cursor_fixed(&bytes, 1);
        struct effect effect;
        if (opcode == 0xe8 && length == 5)
            return true;
        if (opcode == 0xff && effect_at(code, address - length, &effect) &&
            effect.flow == FLOW_CALL && effect.length == length)
            return true;
    }
    return false;
}

uint64_t direct_callee(const struct span *code, uint64_t address)
{
    const uint64_t call = bytes_at(code, address - 5, 5);
    return (call & 0xff) == 0xe8 ? address + (uint64_t)sign_extend(call >> 8, 32) : 0;
}

/* Whether any of the SIEVE displacements that start at `at` could land in [low, high]. All that do
 * have one of two upper halves, which can be looked for in many bytes at once. */
static bool may_land(const struct span *code, uint64_t at, uint64_t low, uint64_t high)
{
    const uint64_t first_end = code->address + at + 4;
    const uint64_t least = low - first_end - (SIEVE - 1), most = high - first_end;
    if (code->size - at < SIEVE + 3 || most - least > UINT16_MAX)
        return true;
    const __m128i one = _mm_set1_epi16((short)(least >> 16)),
                  other = _mm_set1_epi16((short)(most >> 16));
    __m128i matches = _mm_setzero_si128();
#pragma GCC unroll 8
    for (uint64_t i = 0; i < SIEVE / 8; i++) { /* at even and odd places in turn */
        const __m128i halves =
            _mm_loadu_si128((const void *)(code->bytes + at + 2 + i / 2 * 16 + i % 2));
        matches |= _mm_cmpeq_epi16(halves, one) | _mm_cmpeq_epi16(halves, other);
    }
    return _mm_movemask_epi8(matches);
}

uint64_t find_transfer(const struct span *code, enum flow flow, uint64_t low, uint64_t high)
{
    uint64_t found = 0;
    for (uint64_t at = 2; at + 4 <= code->size && low <= high; at++) {
        while (at % SIEVE == 0 && !may_land(code, at, low, high))
            at += SIEVE;
        if (at + 4 > code->size)
            break;
        int32_t distance;
        __builtin_memcpy(&distance, code->bytes + at, sizeof distance);
        const uint64_t target = code->address + at + 4 + (uint64_t)(int64_t)distance;
        if (target - low > high - low)
            continue;
        const bool is_branch =
            flow == FLOW_JUMP && code->bytes[at - 2] == 0x0f && code->bytes[at - 1] >> 4 == 8;
        if (is_branch || code->bytes[at - 1] == (flow == FLOW_JUMP ? 0xe9 : 0xe8)) {
            found = code->address + at - 1 - is_branch;
            low = target + 1;
        }
    }
    return found;
}

bool is_signal_return(const struct span *code, uint64_t address)
{
    struct cursor bytes = cursor_at(code, address); /* mov $SYS_rt_sigreturn, %rax; syscall */
    return cursor_fixed(&bytes, 7) == 0x0fc0c748 && cursor_fixed(&bytes, 2) == 0x050f;
}

static bool looks_like_prologue(const struct span *code, uint64_t address)
{
    struct cursor cursor = cursor_at(code, address);
    const uint64_t bytes = cursor_fixed(&cursor, 4);
    return (bytes & 0xff) == 0x55 || (bytes & 0xff) == 0x53 || /* push %rbp, %rbx */
           (bytes & 0xfcff) == 0x5441 ||                       /* push %r12 to %r15 */
           (bytes & 0xfffdff) == 0xec8148 ||                   /* sub $n, %rsp */
           bytes == 0xfa1e0ff3;                                /* endbr64 */
}

/* A cheap filter: whether the bytes before `address` could end padding, a trap, a jump or a call.
 */
static bool could_follow_end_of_flow(const struct span *code, uint64_t address)
{
    const uint64_t last = bytes_at(code, address - 1, 1);
    if (last == 0x00 || last == 0x90 || last == 0xc3 || last == 0xcc || last == 0xf4 ||
        last == 0x0b || bytes_at(code, address - 2, 1) == 0xeb ||
        (bytes_at(code, address - 5, 1) | 1) == 0xe9)
        return true;
    for (uint64_t length = 2; length < LONGEST_CALL; length++) {
        const uint64_t start = bytes_at(code, address - length, 2) & 0x38ff;
        if (start == 0x10ff || start == 0x20ff) /* call *, jmp * */
            return true;
    }
    return false;
}

/* Instructions cannot be decoded backwards, but decoding that begins anywhere soon falls in step.
 */
static bool follows_end_of_flow(const struct span *code, uint64_t address)
{
    uint64_t at = address - code->address < RUN_UP ? code->address : address - RUN_UP;
    bool has_ended = true;
    while (at < address) {
        struct effect before;
        /* Linkers fill the space between sections with zeros. */
        const bool is_filler = bytes_at(code, at, at + 1 == address ? 1 : 2) == 0;
        if (is_filler || !effect_at(code, at, &before)) {
            has_ended |= !is_filler;
            at++;
            continue;
        }
        if (!before.is_padding || before.flow == FLOW_TRAP)
            has_ended = before.flow != FLOW_NEXT && before.flow != FLOW_BRANCH;
        at += before.length;
    }
    return at == address && has_ended;
}

bool may_start_function(const struct span *code, uint64_t address)
{
    const uint64_t before = bytes_at(code, address - 2, 2);
    const bool follows_exit =
        before >> 8 == 0xc3 || (before & 0xf8ff) == 0xe0ff; /* ret, jmp *%reg */
    if (address % 16 && !follows_exit && !looks_like_prologue(code, address))
        return false;
    return could_follow_end_of_flow(code, address) && follows_end_of_flow(code, address);
}
