/* Tests a supposed frame by the chain of calls that it leads to. Not for signal handlers. */
#pragma once

#include "common/copies/copy_calls.h"

enum chain {
    CHAIN_BROKEN, /* a caller is no code, lies lower in the stack, or calls something else */
    CHAIN_OPEN,   /* it fits as far as it can be followed without a guess */
    CHAIN_WHOLE,  /* it fits up to an outermost frame */
};

struct chain_end {
    enum chain chain;
    uint32_t length; /* calls that fit */
    uint64_t sp;     /* of the last frame */
};

/* The target's code. */
struct code_map code_of_target(struct walk_target *target);

/* As fit_of_call, and remembers the answer. */
enum fit known_fit(struct walk_target *target, uint64_t frame, uint64_t return_address);

/* Sets the register that `rule` bases the frame on, if its distance from the stack pointer is fixed
 * at `lookup` and a call that fits is found there. */
bool find_fixed_frame(struct walk_target *target, const struct rule *rule, uint64_t lookup,
                      struct registers *registers);

/* From a frame whose PC is a return address. */
struct chain_end follow_chain(struct walk_target *target, struct registers registers);
