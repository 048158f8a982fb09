/* Decoded by hand, because Capstone allocates and so cannot run in a signal handler. */
#include "common/unwind/effect.h"

enum { ZERO_REGISTER = 31 }; /* as a data operand; as a base, 31 is the stack pointer */

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
    return word >> low & ((UINT32_C(1) << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
    return sign_extend(field(word, low, width), width);
}

static void clobber(struct effect *effect, uint32_t reg)
{
    if (reg != ZERO_REGISTER)
        effect->clobbered |= REGISTER_BIT(reg);
    effect->used |= effect->clobbered;
}

static void describe_control(uint32_t word, uint64_t address, struct effect *effect)
{
    int64_t distance = 0;
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        effect->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
        distance = signed_field(word, 0, 26);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
        effect->flow = FLOW_BRANCH; /* b.cond, cbz, cbnz */
        distance = signed_field(word, 5, 19);
    } else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
        effect->flow = FLOW_BRANCH;
        distance = signed_field(word, 5, 14);
    } else if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret, also authenticated */
        const uint32_t kind = field(word, 21, 2);
        /* PLT stubs leave through x17. */
        effect->flow = kind == 1                 ? FLOW_CALL
                       : kind == 2               ? FLOW_RETURN
                       : field(word, 5, 5) == 17 ? FLOW_LINKED_JUMP
                                                 : FLOW_INDIRECT_JUMP;
        return;
    } else {
        if ((word & 0xffe00000) == 0xd4200000 || (word & 0xffe00000) == 0xd4400000)
            effect->flow = FLOW_TRAP; /* brk, hlt */
        else if ((word & 0xfff00000) == 0xd5300000)
            clobber(effect, field(word, 0, 5)); /* mrs */
        else if ((word & 0xffe0001f) == 0xd4000001)
            clobber(effect, 0); /* svc */
        effect->is_padding = word == 0xd503201f;
        effect->is_entry_mark = word == 0xd503245f || word == 0xd503233f; /* bti c, paciasp */
        return;
    }
    effect->target = address + (uint64_t)(distance * 4);
}

static void transfer(struct effect *effect, bool is_load, bool is_tracked, uint32_t reg,
                     uint32_t base, int64_t offset)
{
    if (is_tracked && reg != ZERO_REGISTER)
        effect_add_move(effect, is_load ? MOVE_LOAD : MOVE_STORE, reg, base, offset);
    else if (is_load)
        clobber(effect, reg);
}

static void describe_pair(uint32_t word, struct effect *effect)
{
    const uint32_t size = field(word, 30, 2), mode = field(word, 23, 2), base = field(word, 5, 5);
    const bool is_vector = field(word, 26, 1), is_load = field(word, 22, 1);
    const int64_t scale = is_vector ? 4 << size : size == 2 ? 8 : 4;
    const int64_t offset = signed_field(word, 15, 7) * scale, first = mode == 1 ? 0 : offset;
    const uint32_t regs[2] = {field(word, 0, 5), field(word, 10, 5)};
    const int start = regs[0] == base; /* load the base register last */
    for (int i = 0; i < 2 && !is_vector; i++)
        transfer(effect, is_load, size == 2, regs[i ^ start], base, first + (i ^ start) * scale);
    if (mode & 1)
        effect_add_move(effect, MOVE_ADD, base, base, offset);
}

static void describe_single(uint32_t word, struct effect *effect)
{
    const uint32_t size = field(word, 30, 2), operation = field(word, 22, 2);
    const uint32_t reg = field(word, 0, 5), base = field(word, 5, 5), mode = field(word, 10, 2);
    const bool is_general = !field(word, 26, 1) && !(size == 3 && operation == 2 /* prfm */);
    if (field(word, 24, 1)) { /* unsigned offset */
        if (is_general)
            transfer(effect, operation, size == 3, reg, base, (int64_t)field(word, 10, 12) * 8);
    } else if (field(word, 21, 1)) { /* register offset, or atomic */
        if (is_general && (operation || mode == 0))
            clobber(effect, reg);
    } else {
        const int64_t offset = signed_field(word, 12, 9);
        if (is_general)
            transfer(effect, operation, size == 3, reg, base, mode == 1 ? 0 : offset);
        if (mode & 1)
            effect_add_move(effect, MOVE_ADD, base, base, offset);
    }
}

static void describe_memory(uint32_t word, struct effect *effect)
{
    if ((word & 0x3b000000) != 0x18000000) /* all but a literal have a base */
        effect->used |= REGISTER_BIT(field(word, 5, 5));
    if ((word & 0x3a000000) == 0x28000000)
        describe_pair(word, effect);
    else if ((word & 0x3a000000) == 0x38000000)
        describe_single(word, effect);
    else if ((word & 0x3f000000) == 0x08000000) /* exclusive: the value, or the status */
        clobber(effect, field(word, field(word, 22, 1) ? 0 : 16, 5));
    else if ((word & 0x3f000000) == 0x18000000) /* literal */
        clobber(effect, field(word, 0, 5));
    else if ((word & 0xbe800000) == 0x0c800000) /* vector structures, post-indexed */
        effect->clobbered |= REGISTER_BIT(field(word, 5, 5));
}

static void describe_arithmetic(uint32_t word, struct effect *effect)
{
    const uint32_t reg = field(word, 0, 5), source = field(word, 5, 5);
    const bool sets_flags = field(word, 29, 1);
    if ((word & 0x1f000000) == 0x11000000) /* add, sub and compare with an immediate */
        effect->used |= REGISTER_BIT(source);
    else if ((word & 0x1e000000) == 0x0a000000) /* the same and logic, on two registers */
        effect->used |= REGISTER_BIT(source) | REGISTER_BIT(field(word, 16, 5));
    if ((word & 0xbf800000) == 0x91000000) { /* add, sub: 64-bit immediate */
        const int64_t amount = (int64_t)field(word, 10, 12) << (field(word, 22, 1) * 12);
        effect_add_move(effect, MOVE_ADD, reg, source, field(word, 30, 1) ? -amount : amount);
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0 && field(word, 16, 5) != ZERO_REGISTER &&
               reg != ZERO_REGISTER) { /* mov */
        effect_add_move(effect, MOVE_ADD, reg, field(word, 16, 5), 0);
    } else if ((word & 0xff800000) == 0xd2800000 && reg != ZERO_REGISTER) { /* movz */
        effect_add_move(effect, MOVE_CONSTANT, reg, 0,
                        (int64_t)((uint64_t)field(word, 5, 16) << (field(word, 21, 2) * 16)));
    } else if ((word & 0xbfe0fc00) == 0x8b206000 && reg == source) { /* large frames: sp +- x */
        effect_add_move(effect, MOVE_ADD_REGISTER, reg, field(word, 16, 5),
                        field(word, 30, 1) ? -1 : 1);
    } else if (((word & 0x1fe00000) == 0x0b200000 && !sets_flags) ||
               ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3)) {
        effect->clobbered |= REGISTER_BIT(reg); /* extended add, logical immediate: may write sp */
    } else if ((word & 0x1fe00000) != 0x1a400000) { /* ccmp writes only flags */
        clobber(effect, reg);
    }
}

static void describe_narrow_move(uint32_t word, struct effect *effect)
{
    const uint32_t reg = field(word, 0, 5), first = field(word, 5, 5), second = field(word, 16, 5);
    if (reg == ZERO_REGISTER)
        return;
    if ((word & 0xffe0ffe0) == 0x2a0003e0 && second != ZERO_REGISTER) /* mov */
        effect_set_narrow_move(effect, MOVE_ADD, reg, second, 0);
    else if (((word & 0xfffffc00) == 0x93407c00) && first != ZERO_REGISTER) /* sxtw */
        effect_set_narrow_move(effect, MOVE_ADD, reg, first, 0);
    else if ((word & 0xffe00000) == 0x52800000) /* movz */
        effect_set_narrow_move(effect, MOVE_CONSTANT, reg, 0, field(word, 5, 16));
    else if ((word & 0x7fffffe0) == 0x2a1f03e0) /* mov from the zero register */
        effect_set_narrow_move(effect, MOVE_CONSTANT, reg, 0, 0);
    else if ((word & 0xffc00000) == 0xb9400000 ||
             (word & 0xffc00000) == 0xb9800000) /* ldr, ldrsw */
        effect_set_narrow_move(effect, MOVE_LOAD, reg, first, (int64_t)field(word, 10, 12) * 4);
}

/* Whether all that it writes is decoded here: it is no vector, atomic or system instruction. */
static bool is_plain(uint32_t word, const struct effect *effect)
{
    const bool is_single = (word & 0x3a000000) == 0x38000000;
    return effect->flow != FLOW_NEXT || effect->is_padding || effect->is_entry_mark ||
           (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000 ||
           (word & 0x3a000000) == 0x28000000 ||
           (is_single && (field(word, 24, 1) || !field(word, 21, 1) || field(word, 10, 2) == 2));
}

static uint32_t word_at(const struct span *code, uint64_t address)
{
    struct cursor bytes = cursor_at(code, address);
    return (uint32_t)cursor_fixed(&bytes, 4);
}

/* What a jump means where only the instructions before it can tell. */
static void describe_jump(const struct span *code, uint64_t address, uint32_t word,
                          struct effect *effect)
{
    const uint32_t before = word_at(code, address - 4);
    const bool adds_registers = (before & 0xff000000) == 0x8b000000;
    if (adds_registers &&
        (effect->flow == FLOW_INDIRECT_JUMP || effect->flow == FLOW_LINKED_JUMP) &&
        field(before, 0, 5) == field(word, 5, 5)) {
        effect->flow = FLOW_INDIRECT_JUMP;
        effect->is_switch = true;
    } else if (effect->flow == FLOW_LINKED_JUMP && word_at(code, address - 16) == 0xa9bf7bf0) {
        /* The head of a PLT: the loader drops the two words pushed for it. */
        effect_add_move(effect, MOVE_ADD, REGISTER_SP, REGISTER_SP, 16);
    } else if ((word & 0xff80001f) == 0x54800001 && (before & 0xffe0ffff) == 0xeb2063ff) {
        /* "cmp sp, limit; b.ne" closes a loop that probes the stack down to the limit. */
        effect_add_move(effect, MOVE_ADD, REGISTER_SP, field(before, 16, 5), 0);
    }
}

bool effect_at(const struct span *code, uint64_t address, struct effect *effect)
{
    if (address % 4 || !span_contains(code, address))
        return false;
    const uint32_t word = word_at(code, address);
    *effect = (struct effect){.length = 4};
    if (word >> 16 == 0) { /* udf, which linkers also fill gaps with */
        effect->flow = FLOW_TRAP;
        effect->is_padding = true;
    } else if ((word & 0x1c000000) == 0x14000000) {
        describe_control(word, address, effect);
        describe_jump(code, address, word, effect);
    } else if ((word & 0x0a000000) == 0x08000000) {
        describe_memory(word, effect);
        effect->has_other_store = !field(word, 22, 1) || field(word, 26, 1);
    } else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000) {
        describe_arithmetic(word, effect);
    } else if ((word & 0xffa0f800) == 0x04205000) { /* addvl, addpl */
        effect->clobbered |= REGISTER_BIT(field(word, 0, 5));
    } else if ((word & 0x7f27fc00) == 0x1e260000) { /* fmov to a general register */
        clobber(effect, field(word, 0, 5));
    }
    describe_narrow_move(word, effect);
    effect->is_partial = !is_plain(word, effect);
    return true;
}

bool follows_call(const struct span *code, uint64_t address)
{
    struct effect effect;
    return effect_at(code, address - 4, &effect) && effect.flow == FLOW_CALL;
}

uint64_t direct_callee(const struct span *code, uint64_t address)
{
    struct effect effect;
    return effect_at(code, address - 4, &effect) && effect.flow == FLOW_CALL ? effect.target : 0;
}

uint64_t find_transfer(const struct span *code, enum flow flow, uint64_t low, uint64_t high)
{
    uint64_t found = 0;
    for (uint64_t at = code->address; span_contains(code, at) && low <= high; at += 4) {
        const uint32_t word = word_at(code, at);
        const uint64_t target = at + (uint64_t)(signed_field(word, 0, 26) * 4);
        if (word >> 26 == (flow == FLOW_JUMP ? 0x05 : 0x25) && target - low <= high - low) {
            found = at;
            low = target + 1;
        }
    }
    return found;
}

bool is_signal_return(const struct span *code, uint64_t address)
{
    /* mov x8, #SYS_rt_sigreturn; svc #0 */
    return word_at(code, address) == 0xd2801168 && word_at(code, address + 4) == 0xd4000001;
}

bool may_start_function(const struct span *code, uint64_t address)
{
    struct effect before;
    for (uint64_t at = address - 4; address - at <= 64 && effect_at(code, at, &before); at -= 4)
        if (!before.is_padding || before.flow == FLOW_TRAP)
            return before.flow != FLOW_NEXT && before.flow != FLOW_BRANCH;
    return true;
}
