/* What one native instruction does to control flow, the general registers and the stack: all that
 * code analysis needs to know of an architecture. Safe in a signal handler. */
#pragma once

#include "common/base/bytes.h"
#include "common/unwind/registers.h"

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH, /* to the target or the next instruction */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP, /* a switch or a tail call */
    FLOW_CALL,          /* the target is 0 if indirect */
    FLOW_RETURN,
    FLOW_LINKED_JUMP, /* through a global offset table: it leaves as a return does */
    FLOW_TRAP,
};

enum move_kind {
    MOVE_ADD,          /* reg = base + offset */
    MOVE_LOAD,         /* reg = [base + offset] */
    MOVE_STORE,        /* [base + offset] = reg */
    MOVE_CONSTANT,     /* reg = offset */
    MOVE_ADD_REGISTER, /* reg += base * offset */
};

struct move {
    enum move_kind kind;
    uint8_t reg, base;
    int64_t offset;
};

struct effect {
    uint32_t length;
    enum flow flow;
    uint64_t target;
    struct move moves[3]; /* in order */
    uint32_t move_count;
    uint32_t clobbered; /* registers given values that are not tracked, after the moves */
    uint32_t used;      /* some of those that it reads or writes, other than to save them */
    uint32_t alignment; /* if it rounds the stack pointer down: to a multiple of this */
    /* What it puts in the lower half of the one register that it clobbers. */
    struct move narrow_move;
    bool has_narrow_move;
    bool has_other_store; /* it may write memory, other than by its moves */
    bool is_partial;      /* it may write registers that are not listed */
    bool is_padding;      /* fills the space before an aligned label */
    bool is_switch;       /* an indirect jump in the form that jump tables have */
    bool is_entry_mark;   /* marks a place that may be called indirectly */
};

#if defined(__x86_64__)
/* The library that decodes instructions, if the architecture needs one. */
#define DECODER_SONAME ZYDIS_SONAME

/* `find` gives that library's functions, or NULL. It is not called until an instruction is decoded.
 */
void effect_init(void *(*find)(const char *name));
#endif

/* False if `code` holds no valid instruction at `address`. */
bool effect_at(const struct span *code, uint64_t address, struct effect *effect);

/* Whether a call instruction ends at `address`. */
bool follows_call(const struct span *code, uint64_t address);

/* The target of the direct call that ends at `address`, or 0. */
uint64_t direct_callee(const struct span *code, uint64_t address);

/* A direct FLOW_JUMP or FLOW_CALL in `code` that lands in [low, high], as high as any does; 0 if
 * there is none. Only the forms that can leave a section count. */
uint64_t find_transfer(const struct span *code, enum flow flow, uint64_t low, uint64_t high);

/* Whether `address` looks like a function's first byte: nothing falls through to it. */
bool may_start_function(const struct span *code, uint64_t address);

/* Whether the code at `address` returns from a signal handler. */
bool is_signal_return(const struct span *code, uint64_t address);

static inline bool effect_falls_through(const struct effect *effect)
{
    return effect->flow == FLOW_NEXT || effect->flow == FLOW_BRANCH || effect->flow == FLOW_CALL;
}

static inline void effect_set_narrow_move(struct effect *effect, enum move_kind kind, uint32_t reg,
                                          uint32_t base, int64_t offset)
{
    effect->narrow_move = (struct move){kind, (uint8_t)reg, (uint8_t)base, offset};
    effect->has_narrow_move = true;
}

static inline void effect_add_move(struct effect *effect, enum move_kind kind, uint32_t reg,
                                   uint32_t base, int64_t offset)
{
    effect->used |= REGISTER_BIT(base) | (kind == MOVE_STORE ? 0 : REGISTER_BIT(reg));
    effect->moves[effect->move_count++] = (struct move){kind, (uint8_t)reg, (uint8_t)base, offset};
}
