/* Runs instructions on symbolic values, to learn where a function keeps its caller's registers.
 *
 * A value is a symbol plus an offset. Symbols below REGISTER_COUNT stand for the registers where
 * the run began. Realigning or resizing the stack just yields a new symbol, so no prologue needs a
 * pattern of its own. Safe in a signal handler. */
#pragma once

#include "common/unwind/effect.h"
#include "common/unwind/rule.h"

enum { MAX_SLOTS = 16, MAX_SYMBOLS = 512 };
enum { SYMBOL_UNKNOWN = REGISTER_COUNT, SYMBOL_CONSTANT, FIRST_FRESH_SYMBOL };

struct value {
    uint32_t symbol;
    int32_t offset;
};

/* The symbols of one run, which all its paths share. */
struct symbols {
    struct value loaded_from[MAX_SYMBOLS];
    uint32_t count;
    bool began_at_entry;
};

/* One path's registers, and the stack words in which it saved something of its caller's. */
struct state {
    struct value reg[REGISTER_COUNT];
    struct slot {
        struct value address, contents;
    } slots[MAX_SLOTS];
    uint32_t slot_count;
};

void state_init(struct state *state, struct symbols *symbols, bool began_at_entry);

/* Applies everything but the control flow. A call is assumed to return. */
void state_apply(struct state *state, struct symbols *symbols, const struct effect *effect);

/* Whether two states agree on all that a rule can depend on. */
bool state_equivalent(const struct state *a, const struct state *b);

/* Whether the run has restored something that an epilogue restores. */
bool state_has_left_frame(const struct state *state);

/* Whether the run may have saved a register through the stack pointer and restored it through the
 * frame pointer, unaware that both lead to one word. */
bool state_may_alias(const struct state *state);

/* For a state that is about to return: the rule at the place where its run began. */
struct rule state_rule_at_start(const struct state *state, struct symbols *symbols);

/* For a run that began at a function's entry: the rule at the place it has reached. */
struct rule state_rule_here(const struct state *state);
