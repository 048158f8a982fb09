#include "common/copies/copy_layout.h"

#include "common/unwind/symbolic.h"
#include "common/unwind/table_rule.h"

#include <glib.h>

enum { MOST_PARTS = 8, MOST_INSTRUCTIONS = 1 << 17, NO_BASE = BASE_CFA + 1 };

/* What holds from one address up to that of the next stretch. */
struct stretch {
    uint64_t address;
    struct value sp, fp, base;
    uint32_t slack; /* by how much a realignment may have lowered the stack pointer further */
    struct value unaligned; /* the stack pointer without that */
    uint32_t is_reached;
};

struct layout {
    GArray *stretches; /* in order */
};

/* What holds on every path so far. */
struct facts {
    struct value reg[REGISTER_COUNT];
    bool has_arguments; /* the stack pointer was last moved by pushing one */
};

struct instruction {
    uint64_t address;
    struct effect effect;
    struct facts *facts; /* before it; NULL until it is reached */
    bool is_label;       /* a direct jump leads here */
    bool is_pending;
    bool is_assumed; /* only a jump table or an exception leads here */
    uint8_t base;    /* of the tables' rule; NO_BASE until it is needed */
};

struct reading {
    const struct code_object *object;
    struct frame_description parts[MOST_PARTS];
    uint32_t part_count;
    struct instruction *all; /* in order */
    uint32_t count;
    GPtrArray *pending;
    GQueue returns; /* calls that a label follows */
    struct symbols symbols;
};

static bool is_equal(struct value a, struct value b)
{
    return a.symbol == b.symbol && a.offset == b.offset;
}

static bool is_entry_rule(const struct frame_description *part, uint64_t address)
{
    const struct location cfa = table_rule(part, address).cfa;
    return cfa.mode == LOCATION_VALUE && cfa.base == REGISTER_SP && cfa.offset == CALL_PUSHES;
}

static const struct frame_description *part_at(const struct reading *reading, uint64_t address)
{
    for (uint32_t i = 0; i < reading->part_count; i++)
        if (address >= reading->parts[i].start && address < reading->parts[i].end)
            return &reading->parts[i];
    return NULL;
}

/* gcc puts a no-op before a landing pad that begins a cold part, and describes it as an entry. */
static bool is_function(const struct code_object *object, const struct frame_description *part)
{
    const struct span *text = code_object_text(object, part->start);
    struct effect first;
    return text && effect_at(text, part->start, &first) &&
           is_entry_rule(part, part->start + (first.is_padding ? first.length : 0));
}

/* A jump that takes a frame along is no tail call. */
static void add_if_cold_part(struct reading *reading, uint64_t target)
{
    const struct code_object *object = reading->object;
    struct frame_description part;
    if (reading->part_count < MOST_PARTS && !part_at(reading, target) &&
        eh_frame_find(&object->index, &object->frames, target, &part) &&
        table_rule(&part, target).kind == RULE_TABLE && !is_entry_rule(&part, target))
        reading->parts[reading->part_count++] = part;
}

static bool is_direct_jump(const struct effect *effect)
{
    return effect->flow == FLOW_JUMP || effect->flow == FLOW_BRANCH;
}

static bool decode_parts(struct reading *reading, GArray *all)
{
    for (uint32_t i = 0; i < reading->part_count; i++) {
        const struct frame_description *part = &reading->parts[i];
        const struct span *text = code_object_text(reading->object, part->start);
        struct instruction next = {.address = part->start, .base = NO_BASE};
        for (; next.address < part->end; next.address += next.effect.length) {
            if (!text || all->len == MOST_INSTRUCTIONS ||
                !effect_at(text, next.address, &next.effect))
                return false;
            g_array_append_val(all, next);
            if (is_direct_jump(&next.effect))
                add_if_cold_part(reading, next.effect.target);
        }
    }
    return all->len;
}

static int by_address(const void *a, const void *b)
{
    const struct instruction *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

static struct instruction *instruction_at(const struct reading *reading, uint64_t address)
{
    return bsearch(&(struct instruction){.address = address}, reading->all, reading->count,
                   sizeof *reading->all, by_address);
}

/* NULL at the end of a part. */
static struct instruction *following(const struct reading *reading, struct instruction *at)
{
    const uint64_t end = at->address + at->effect.length;
    return at + 1 < reading->all + reading->count && at[1].address == end &&
                   part_at(reading, at->address)->end != end
               ? at + 1
               : NULL;
}

static uint32_t base_at(const struct reading *reading, struct instruction *at)
{
    if (at->base == NO_BASE)
        at->base = table_rule(part_at(reading, at->address), at->address).cfa.base;
    return at->base;
}

/* Whether `into` has lost anything. */
static bool join(struct facts *into, const struct facts *other)
{
    bool has_changed = into->has_arguments && !other->has_arguments;
    into->has_arguments &= other->has_arguments;
    for (uint32_t i = 0; i < REGISTER_COUNT; i++) {
        if (into->reg[i].symbol != SYMBOL_UNKNOWN && !is_equal(into->reg[i], other->reg[i])) {
            into->reg[i] = (struct value){SYMBOL_UNKNOWN, 0};
            has_changed = true;
        }
    }
    return has_changed;
}

static void arrive(struct reading *reading, struct instruction *at, const struct facts *facts)
{
    if (!at || (at->facts && !join(at->facts, facts)))
        return;
    if (!at->facts)
        at->facts = g_memdup2(facts, sizeof *facts);
    if (!at->is_pending)
        g_ptr_array_add(reading->pending, at);
    at->is_pending = true;
}

static bool saves_register(const struct instruction *at)
{
    const struct move *move = at->effect.moves;
    return move->kind == MOVE_STORE && CALLEE_SAVED & REGISTER_BIT(move->reg) &&
           is_equal(at->facts->reg[move->reg], (struct value){move->reg, 0});
}

static struct facts facts_after(struct reading *reading, const struct instruction *at)
{
    struct facts facts = *at->facts;
    struct state state;
    state_init(&state, &reading->symbols, true);
    memcpy(state.reg, facts.reg, sizeof state.reg);
    state_apply(&state, &reading->symbols, &at->effect);
    const struct value before = facts.reg[REGISTER_SP];
    struct value *sp = &state.reg[REGISTER_SP];
    /* A new symbol is named after its instruction, so that every visit makes the same one. */
    if (reading->symbols.count > FIRST_FRESH_SYMBOL)
        sp->symbol = at->effect.alignment ? FIRST_FRESH_SYMBOL + (uint32_t)(at - reading->all)
                                          : SYMBOL_UNKNOWN;
    if (!is_equal(*sp, before))
        facts.has_arguments = CALL_PUSHES != 0 && sp->symbol == before.symbol &&
                              (int64_t)before.offset - sp->offset == 8 && !saves_register(at);
    memcpy(facts.reg, state.reg, sizeof facts.reg);
    return facts;
}

/* Code does not say that a call never returns. But then nothing takes its arguments off the stack,
 * and what follows it belongs to another path, perhaps one without a frame. */
static void return_from(struct reading *reading, struct instruction *call)
{
    struct instruction *next = following(reading, call);
    const struct facts facts = facts_after(reading, call);
    while (next && next->effect.is_padding && next->effect.flow == FLOW_NEXT && !next->is_label)
        next = following(reading, next);
    if (!next || base_at(reading, next) != base_at(reading, call))
        return;
    const struct value ours = facts.reg[REGISTER_SP];
    const struct value theirs = next->facts ? next->facts->reg[REGISTER_SP] : ours;
    if (ours.symbol == theirs.symbol && ours.offset < theirs.offset &&
        (facts.has_arguments || is_equal(theirs, (struct value){REGISTER_SP, 0})))
        return;
    arrive(reading, following(reading, call), &facts);
}

static void pass(struct reading *reading, struct instruction *at)
{
    struct instruction *next = following(reading, at);
    at->is_pending = false;
    if (at->effect.flow == FLOW_CALL) {
        if (next && (next->is_label || next->effect.is_padding))
            g_queue_push_tail(&reading->returns, at);
        else
            return_from(reading, at);
        return;
    }
    const struct facts facts = facts_after(reading, at);
    if (is_direct_jump(&at->effect))
        arrive(reading, instruction_at(reading, at->effect.target), &facts);
    if (effect_falls_through(&at->effect))
        arrive(reading, next, &facts);
}

/* Returns that may not happen come last, when the other ways to their labels are known. */
static void settle(struct reading *reading)
{
    while (reading->pending->len || reading->returns.length) {
        if (reading->pending->len)
            pass(reading, g_ptr_array_remove_index(reading->pending, reading->pending->len - 1));
        else
            return_from(reading, g_queue_pop_head(&reading->returns));
    }
}

/* The function's state between its prologue and its epilogues, for one base of the tables. */
struct body {
    struct facts at_jumps, at_calls;
    bool has_jumps, has_calls;
};

static bool stays_inside(const struct instruction *at)
{
    return at->effect.flow == FLOW_INDIRECT_JUMP &&
           (at->effect.is_switch ||
            !is_equal(at->facts->reg[REGISTER_SP], (struct value){REGISTER_SP, 0}));
}

static void add_to_body(struct body *body, const struct instruction *at)
{
    if (at->effect.flow != FLOW_CALL) {
        if (!body->has_jumps)
            body->at_jumps = *at->facts;
        join(&body->at_jumps, at->facts);
        body->has_jumps = true;
        return;
    }
    if (!body->has_calls)
        body->at_calls = *at->facts;
    body->has_calls = true;
    /* A landing pad starts without the arguments of the call that threw. */
    struct facts facts = *at->facts;
    struct value *ours = &facts.reg[REGISTER_SP], *theirs = &body->at_calls.reg[REGISTER_SP];
    if (ours->symbol == theirs->symbol)
        ours->offset = theirs->offset = MAX(ours->offset, theirs->offset);
    join(&body->at_calls, &facts);
}

static void find_bodies(struct reading *reading, struct body bodies[NO_BASE])
{
    memset(bodies, 0, NO_BASE * sizeof *bodies);
    for (struct instruction *at = reading->all; at < reading->all + reading->count; at++)
        if (at->facts && (at->effect.flow == FLOW_CALL || stays_inside(at)))
            add_to_body(&bodies[base_at(reading, at)], at);
}

static void assume(struct reading *reading, struct instruction *at, const struct body *body)
{
    const bool has_pads = reading->parts[0].exception_table && body->has_calls;
    if (!body->has_jumps && !has_pads)
        return;
    struct facts facts = body->has_jumps ? body->at_jumps : body->at_calls;
    if (has_pads && facts.reg[REGISTER_SP].symbol != body->at_calls.reg[REGISTER_SP].symbol)
        facts.reg[REGISTER_SP] = (struct value){SYMBOL_UNKNOWN, 0};
    at->is_assumed = true;
    arrive(reading, at, &facts);
}

/* Gives the blocks that nothing leads to the state of the body, until that changes no more. False
 * if the stack pointer varies at an indirect jump, since that may lead to any block. */
static bool assume_blocks(struct reading *reading)
{
    g_autofree struct body *bodies = g_new(struct body, NO_BASE);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        find_bodies(reading, bodies);
        for (struct instruction *at = reading->all; at < reading->all + reading->count; at++) {
            if (at->is_assumed || (!at->facts && !at->effect.is_padding))
                assume(reading, at, &bodies[base_at(reading, at)]);
            has_changed |= at->is_pending;
            settle(reading);
        }
    }
    for (uint32_t base = 0; base < NO_BASE; base++)
        if (bodies[base].has_jumps &&
            bodies[base].at_jumps.reg[REGISTER_SP].symbol == SYMBOL_UNKNOWN)
            return false;
    return true;
}

static struct stretch stretch_of(const struct reading *reading, const struct instruction *at,
                                 bool is_sound)
{
    const struct value unknown = {SYMBOL_UNKNOWN, 0};
    struct stretch stretch = {
        at->address - reading->object->bias, unknown, unknown, unknown, 0, unknown, !!at->facts};
    if (!at->facts || !is_sound)
        return stretch;
    const struct value *reg = at->facts->reg;
    stretch.sp = reg[REGISTER_SP];
    stretch.fp = reg[REGISTER_FP];
    stretch.base = reg[REGISTER_BASE];
    if (stretch.sp.symbol >= FIRST_FRESH_SYMBOL) {
        const struct instruction *aligner = &reading->all[stretch.sp.symbol - FIRST_FRESH_SYMBOL];
        stretch.unaligned = aligner->facts->reg[REGISTER_SP];
        stretch.slack = aligner->effect.alignment - 1;
    }
    return stretch;
}

static struct layout *summarise(const struct reading *reading, bool is_sound)
{
    struct layout *layout = g_new(struct layout, 1);
    layout->stretches = g_array_new(false, false, sizeof(struct stretch));
    struct stretch last = {0};
    for (struct instruction *at = reading->all; at < reading->all + reading->count; at++) {
        const struct stretch stretch = stretch_of(reading, at, is_sound);
        last.address = stretch.address;
        if (memcmp(&last, &stretch, sizeof last) != 0)
            g_array_append_val(layout->stretches, stretch);
        last = stretch;
        if (!following(reading, at)) {
            last = (struct stretch){.address = stretch.address + at->effect.length};
            g_array_append_val(layout->stretches, last);
        }
    }
    return layout;
}

struct layout *layout_read(const struct code_object *object, uint64_t entry)
{
    struct reading reading = {.object = object, .part_count = 1};
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct instruction));
    if (!eh_frame_find(&object->index, &object->frames, entry, reading.parts) ||
        reading.parts[0].start != entry || !is_function(object, reading.parts) ||
        !decode_parts(&reading, all))
        return NULL;
    if (reading.part_count > 1)
        g_array_sort(all, by_address);
    reading.all = &g_array_index(all, struct instruction, 0);
    reading.count = all->len;
    for (const struct instruction *at = reading.all; at < reading.all + reading.count; at++) {
        struct instruction *label =
            is_direct_jump(&at->effect) ? instruction_at(&reading, at->effect.target) : NULL;
        if (label)
            label->is_label = true;
    }
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    reading.pending = pending;
    struct facts facts = {0};
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        facts.reg[i].symbol = i;
    arrive(&reading, instruction_at(&reading, entry), &facts);
    settle(&reading);
    struct layout *layout = summarise(&reading, assume_blocks(&reading));
    for (uint32_t i = 0; i < reading.count; i++)
        g_free(reading.all[i].facts);
    return layout;
}

void layout_free(void *layout)
{
    if (layout)
        g_array_unref(((struct layout *)layout)->stretches);
    g_free(layout);
}

/* NULL unless it is reached. */
static const struct stretch *stretch_at(const struct layout *layout, uint64_t address)
{
    const struct stretch *all = &g_array_index(layout->stretches, struct stretch, 0);
    guint low = 0;
    for (guint high = layout->stretches->len; low < high;) {
        const guint middle = (low + high) / 2;
        if (all[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && all[low - 1].is_reached ? &all[low - 1] : NULL;
}

bool layout_reaches(const struct layout *layout, const struct code_object *object, uint64_t address)
{
    return stretch_at(layout, address - object->bias);
}

bool layout_distance(const struct layout *layout, const struct code_object *object,
                     uint64_t address, uint32_t reg, struct distance *distance)
{
    const struct stretch *here = stretch_at(layout, address - object->bias);
    if (!here || (reg != REGISTER_FP && reg != REGISTER_BASE && reg != BASE_CFA))
        return false;
    const struct value value = reg == BASE_CFA      ? (struct value){REGISTER_SP, CALL_PUSHES}
                               : reg == REGISTER_FP ? here->fp
                                                    : here->base;
    const int64_t least = (int64_t)value.offset - here->sp.offset;
    if (value.symbol != REGISTER_SP && value.symbol < FIRST_FRESH_SYMBOL)
        return false;
    if (value.symbol == here->sp.symbol)
        *distance = (struct distance){least, least};
    else if (value.symbol == here->unaligned.symbol)
        *distance = (struct distance){least - here->unaligned.offset,
                                      least - here->unaligned.offset + here->slack};
    else
        return false;
    return true;
}
