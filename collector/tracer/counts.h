/* The exact metrics. Generated code adds one to a counter for each stretch of a superblock that it
 * enters; what that stands for is worked out when the counters are written, as samples.
 *
 * A block has a set of counters for each context. It keeps the last set at hand, so a loop runs
 * without calls or look-ups. */
#pragma once

#include "collector/protocol/tracer_protocol.h"
#include "collector/tracer/contexts.h"

/* Each count of that counter adds `amount` to the metric, at that instruction. */
struct count_charge {
    Addr instruction;
    uint32_t amount;
    uint16_t counter;
    uint8_t metric; /* enum exact_metric */
};

/* Never freed, since its counts may outlast its translation. */
struct block {
    const struct context *context; /* whose counters `counters` are, or NULL */
    uint64_t *counters;
    uint32_t counter_count, charge_count;
    const struct count_charge *charges; /* in the order of their instructions */
};

/* The stretch that is running, so that a fault can take back what did not run; else 0. It is the
 * block's address, with the stretch's counter from bit STRETCH_SHIFT. */
extern uint64_t running_stretch;
enum { STRETCH_SHIFT = 48 };

extern struct context *current_context;

/* Points the block at its counters for current_context. */
void counts_bind(struct block *block);

static inline void counts_add_one(struct block *block)
{
    if (block->context != current_context)
        counts_bind(block);
    block->counters[0]++;
}

/* If a stretch was left midway, at that instruction, counts only what came before it. */
void counts_settle_fault(Addr instruction);

/* Writes what has been counted since the last time. */
void counts_flush(void);

/* The same, unless that would write the same stacks again too often. */
void counts_checkpoint(uint64_t now);

void counts_write_thread(const struct guest_thread *thread);

/* Drops what the parent will write. */
void counts_after_fork(void);
