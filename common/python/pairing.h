/* The ways in which chain_follow pairs frames with evaluators, and what they share. */
#pragma once

#include "common/python/chain.h"

/* As a frame's evaluator: it is further in than the outer part of a stack goes. */
#define INSIDE_WALK (UINT32_MAX - 1)

/* The first at or outside that machine frame, or BEYOND_WALK. */
uint32_t next_evaluator(const struct chain_source *source, uint32_t from);
uint32_t evaluators_before(const struct chain_source *source, uint32_t limit);

/* Whether the next frame is one that the chain has had. It tells by the second time round. */
static inline bool chain_loops_at(const struct python_chain *chain, uint64_t address)
{
    return chain->count && chain->frames[(chain->count - 1) / 2].address == address;
}

/* Each fills in a chain whose count and flags are 0. */
void pair_by_count(const struct chain_source *source, struct python_chain *chain);
void pair_by_marks(const struct chain_source *source, struct python_chain *chain);
