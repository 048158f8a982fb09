#include "common/unwind/symbolic.h"

#if defined(__aarch64__)
enum { REGISTER_RETURN = REGISTER_LINK };
#else
enum { REGISTER_RETURN = REGISTER_SP }; /* no register holds the return address */
#endif

static const struct value unknown = {SYMBOL_UNKNOWN, 0};

static bool is_tracked(uint32_t reg)
{
    return reg == REGISTER_SP || reg == REGISTER_FP || reg == REGISTER_BASE ||
           reg == REGISTER_RETURN;
}

static bool equal(struct value a, struct value b)
{
    return a.symbol == b.symbol && a.offset == b.offset;
}

static struct value plus(struct value value, int64_t offset)
{
    if (value.symbol == SYMBOL_UNKNOWN || offset != (int32_t)offset)
        return unknown;
    return (struct value){value.symbol, (int32_t)((uint32_t)value.offset + (uint32_t)offset)};
}

static struct value fresh_symbol(struct symbols *symbols, struct value loaded_from)
{
    if (symbols->count == MAX_SYMBOLS)
        return unknown;
    symbols->loaded_from[symbols->count] = loaded_from;
    return (struct value){symbols->count++, 0};
}

void state_init(struct state *state, struct symbols *symbols, bool began_at_entry)
{
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        state->reg[i] = (struct value){i, 0};
    state->slot_count = 0;
    symbols->count = FIRST_FRESH_SYMBOL;
    symbols->began_at_entry = began_at_entry;
}

static struct value load(const struct state *state, struct symbols *symbols, struct value address,
                         bool is_wanted)
{
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (equal(state->slots[i].address, address))
            return state->slots[i].contents;
    if (symbols->began_at_entry || !is_wanted || address.symbol == SYMBOL_UNKNOWN)
        return unknown;
    for (uint32_t symbol = FIRST_FRESH_SYMBOL; symbol < symbols->count; symbol++)
        if (equal(symbols->loaded_from[symbol], address))
            return (struct value){symbol, 0};
    return fresh_symbol(symbols, address);
}

static bool is_on_stack(const struct state *state, struct value address)
{
    return address.symbol == state->reg[REGISTER_SP].symbol || address.symbol == REGISTER_SP ||
           address.symbol == REGISTER_FP;
}

static bool holds(const struct state *state, struct value contents)
{
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (equal(state->slots[i].contents, contents))
            return true;
    return false;
}

static bool is_worth_a_slot(const struct state *state, const struct symbols *symbols,
                            const struct move *move, struct value address)
{
    const struct value contents = state->reg[move->reg];
    if (!is_on_stack(state, address) || contents.symbol == SYMBOL_UNKNOWN)
        return false;
    /* A stack address matters only where it may be the way back from a realigned stack. */
    if (symbols->began_at_entry)
        return contents.symbol == REGISTER_SP
                   ? address.symbol != REGISTER_SP
                   : is_tracked(contents.symbol) && !contents.offset && !holds(state, contents);
    /* Past a tail call, what has just been restored is saved again. */
    if (is_tracked(move->reg))
        return !contents.offset && contents.symbol != SYMBOL_CONSTANT;
    const bool is_push = move->base == REGISTER_SP && move->offset < 0;
    return is_push && contents.symbol < REGISTER_COUNT && state->slot_count < MAX_SLOTS / 2;
}

static void store(struct state *state, const struct symbols *symbols, const struct move *move,
                  struct value address)
{
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (equal(state->slots[i].address, address))
            state->slots[i] = state->slots[--state->slot_count];
    if (state->slot_count < MAX_SLOTS && is_worth_a_slot(state, symbols, move, address))
        state->slots[state->slot_count++] = (struct slot){address, state->reg[move->reg]};
}

/* Forgets the words that a rise of the stack pointer has given up. */
static void release_slots(struct state *state, struct value old_sp)
{
    const struct value sp = state->reg[REGISTER_SP];
    if (sp.symbol != old_sp.symbol || sp.offset <= old_sp.offset)
        return;
    for (uint32_t i = state->slot_count; i--;) {
        const struct value address = state->slots[i].address;
        if (address.symbol == sp.symbol && address.offset < sp.offset &&
            address.offset >= old_sp.offset)
            state->slots[i] = state->slots[--state->slot_count];
    }
}

static void apply_move(struct state *state, struct symbols *symbols, const struct move *move)
{
    struct value *reg = &state->reg[move->reg];
    const struct value base = state->reg[move->base], sum = plus(base, move->offset);
    switch (move->kind) {
    case MOVE_ADD:
        *reg = sum;
        break;
    case MOVE_LOAD:
        *reg = load(state, symbols, sum, is_tracked(move->reg) || is_on_stack(state, sum));
        break;
    case MOVE_STORE:
        store(state, symbols, move, sum);
        break;
    case MOVE_CONSTANT:
        *reg = plus((struct value){SYMBOL_CONSTANT, 0}, move->offset);
        break;
    case MOVE_ADD_REGISTER:
        *reg = base.symbol == SYMBOL_CONSTANT ? plus(*reg, base.offset * move->offset) : unknown;
        break;
    }
}

void state_apply(struct state *state, struct symbols *symbols, const struct effect *effect)
{
    const struct value old_sp = state->reg[REGISTER_SP];
    for (uint32_t i = 0; i < effect->move_count; i++)
        apply_move(state, symbols, &effect->moves[i]);
    release_slots(state, old_sp);
    uint32_t clobbered = effect->flow == FLOW_CALL ? ~(uint32_t)CALLEE_SAVED : effect->clobbered;
    for (clobbered &= UINT32_MAX >> (32 - REGISTER_COUNT); clobbered; clobbered &= clobbered - 1)
        state->reg[__builtin_ctz(clobbered)] = unknown;
    if (state->reg[REGISTER_SP].symbol == SYMBOL_UNKNOWN)
        state->reg[REGISTER_SP] = fresh_symbol(symbols, unknown);
}

/* Where the frame pointer and the base are mere variables, their values differ on every path. */
static bool is_mere_variable(const struct state *state, uint32_t reg)
{
    const struct value value = state->reg[reg];
    return reg != REGISTER_SP &&
           (value.symbol == SYMBOL_UNKNOWN || value.symbol == SYMBOL_CONSTANT);
}

bool state_equivalent(const struct state *a, const struct state *b)
{
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        if (is_tracked(i) && !equal(a->reg[i], b->reg[i]) &&
            !(is_mere_variable(a, i) && is_mere_variable(b, i)))
            return false;
    for (uint32_t i = 0; i < a->slot_count && i < b->slot_count; i++)
        if (!equal(a->slots[i].address, b->slots[i].address) ||
            !equal(a->slots[i].contents, b->slots[i].contents))
            return false;
    return a->slot_count == b->slot_count;
}

bool state_has_left_frame(const struct state *state)
{
    const struct value sp = state->reg[REGISTER_SP];
    return sp.symbol == REGISTER_SP ? sp.offset > 0 : sp.symbol < REGISTER_COUNT;
}

bool state_may_alias(const struct state *state)
{
    if (state->reg[REGISTER_SP].symbol == REGISTER_SP)
        return false;
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].address.symbol == REGISTER_SP &&
            state->slots[i].contents.symbol < REGISTER_COUNT)
            return true;
    return false;
}

/* A value in terms of the starting registers and the CFA, where one load at most gives it. */
static struct location location_at_start(const struct symbols *symbols, struct value value,
                                         struct value cfa)
{
    if (value.symbol < REGISTER_COUNT)
        return location_at(LOCATION_VALUE, value.symbol, value.offset);
    if (value.symbol < FIRST_FRESH_SYMBOL || value.offset)
        return (struct location){0};
    const struct value address = symbols->loaded_from[value.symbol];
    if (address.symbol == cfa.symbol && cfa.symbol != SYMBOL_UNKNOWN)
        return location_at(LOCATION_MEMORY, BASE_CFA, (int64_t)address.offset - cfa.offset);
    if (address.symbol < REGISTER_COUNT)
        return location_at(LOCATION_MEMORY, address.symbol, address.offset);
    return (struct location){0};
}

static struct rule checked(struct rule rule)
{
    if (rule.cfa.mode != LOCATION_UNKNOWN && rule.return_address.mode != LOCATION_UNKNOWN)
        rule.kind = RULE_ANALYSED;
    return rule;
}

struct rule state_rule_at_start(const struct state *state, struct symbols *symbols)
{
    const struct value cfa = plus(state->reg[REGISTER_SP], CALL_PUSHES);
    struct rule rule = {.fp = location_at_start(symbols, state->reg[REGISTER_FP], cfa),
                        .base = location_at_start(symbols, state->reg[REGISTER_BASE], cfa)};
    if (cfa.symbol >= FIRST_FRESH_SYMBOL)
        rule.cfa_addend = cfa.offset;
    rule.cfa = location_at_start(symbols, plus(cfa, -(int64_t)rule.cfa_addend), unknown);
    rule.return_address = CALL_PUSHES
                              ? location_at(LOCATION_MEMORY, BASE_CFA, -CALL_PUSHES)
                              : location_at_start(symbols, state->reg[REGISTER_RETURN], cfa);
    if (cfa.symbol == REGISTER_SP && cfa.offset < CALL_PUSHES)
        return (struct rule){.kind = RULE_NONE}; /* a return cannot deepen the stack */
    return checked(rule);
}

static bool has_frame_pointer(const struct state *state)
{
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (equal(state->slots[i].contents, (struct value){REGISTER_FP, 0}))
            return equal(state->slots[i].address, state->reg[REGISTER_FP]);
    return false;
}

/* `value` as a current register plus an offset, preferring those that a walk keeps. A true frame
 * pointer comes first, since another path to the same place may have resized the stack. */
static struct location relative_to_register(const struct state *state, enum location_mode mode,
                                            struct value value)
{
    const uint32_t preferred[] = {has_frame_pointer(state) ? REGISTER_FP : REGISTER_SP, REGISTER_SP,
                                  REGISTER_FP, REGISTER_BASE};
    for (uint32_t i = 0; i < COUNT_OF(preferred) + REGISTER_COUNT; i++) {
        const uint32_t reg =
            i < COUNT_OF(preferred) ? preferred[i] : i - (uint32_t)COUNT_OF(preferred);
        if (state->reg[reg].symbol == value.symbol)
            return location_at(mode, reg, (int64_t)value.offset - state->reg[reg].offset);
    }
    return (struct location){0};
}

static struct location location_here(const struct state *state, uint32_t reg)
{
    const struct value wanted = {reg, 0};
    for (uint32_t i = 0; i < state->slot_count; i++) {
        const struct value address = state->slots[i].address, sp = state->reg[REGISTER_SP];
        const bool is_popped = address.symbol == sp.symbol && address.offset < sp.offset;
        if (!equal(state->slots[i].contents, wanted) ||
            (is_popped && equal(state->reg[reg], wanted)))
            continue;
        if (address.symbol == REGISTER_SP)
            return location_at(LOCATION_MEMORY, BASE_CFA, (int64_t)address.offset - CALL_PUSHES);
        const struct location saved = relative_to_register(state, LOCATION_MEMORY, address);
        if (saved.mode != LOCATION_UNKNOWN)
            return saved;
    }
    return equal(state->reg[reg], wanted) ? location_unchanged(reg)
                                          : relative_to_register(state, LOCATION_VALUE, wanted);
}

struct rule state_rule_here(const struct state *state)
{
    struct rule rule = {.cfa = relative_to_register(state, LOCATION_VALUE,
                                                    (struct value){REGISTER_SP, CALL_PUSHES}),
                        .return_address = CALL_PUSHES
                                              ? location_at(LOCATION_MEMORY, BASE_CFA, -CALL_PUSHES)
                                              : location_here(state, REGISTER_RETURN),
                        .fp = location_here(state, REGISTER_FP),
                        .base = location_here(state, REGISTER_BASE)};
    for (uint32_t i = 0; i < state->slot_count && rule.cfa.mode == LOCATION_UNKNOWN; i++) {
        const struct slot *slot = &state->slots[i];
        if (slot->contents.symbol == REGISTER_SP) {
            rule.cfa = relative_to_register(state, LOCATION_MEMORY, slot->address);
            rule.cfa_addend = CALL_PUSHES - slot->contents.offset;
        }
    }
    return checked(rule);
}
