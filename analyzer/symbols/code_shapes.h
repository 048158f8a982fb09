/* What the machine code around a sampled instruction shows of why it is slow. Each answer is "no"
 * wherever the code is not at hand or not understood. */
#pragma once

#include "analyzer/symbols/load_object.h"

/* Whether a later branch of its function leads back to it, or to before it. */
bool is_in_loop(struct load_object *object, uint64_t address);

/* Whether it is in a loop that does nothing but wait: one that pauses the processor, or one that
 * changes nothing and so can end only when memory changes under it. */
bool is_in_busy_wait(struct load_object *object, uint64_t address);

struct scattered_load {
    enum {
        ADDRESS_IN_ORDER, /* or it is no load in a loop, or is slow for another reason */
        ADDRESS_STRIDING, /* by a large constant, or by a register */
        ADDRESS_COMPUTED,
        ADDRESS_LOADED,
    } address;
    uint32_t witnesses; /* registers whose values, just after the load, follow its address */
    uint32_t step;      /* if it strides by a register and not by a constant, that register */
    bool is_summing;    /* so a chain of additions may be what takes the time */
    uint64_t loop_start, loop_end; /* the addresses of its innermost loop */
};

/* How the address of a load moves from one turn of its loop to the next. A conditional branch
 * counts as the comparison before it. */
struct scattered_load find_scattered_load(struct load_object *object, uint64_t address);

/* Whether its function was compiled without optimisation. */
bool is_unoptimised(struct load_object *object, uint64_t address, bool is_rust);
