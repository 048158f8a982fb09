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
    bool is_found;
    bool is_chained;               /* its address comes from memory, and not from arithmetic */
    uint64_t loop_start, loop_end; /* the addresses of its innermost loop */
};

/* Whether it is a load in a loop whose addresses do not follow each other closely, so that no
 * prefetcher keeps up. A conditional branch counts as the comparison before it. */
struct scattered_load find_scattered_load(struct load_object *object, uint64_t address);

/* Whether its function was compiled without optimisation. */
bool is_unoptimised(struct load_object *object, uint64_t address, bool is_rust);
