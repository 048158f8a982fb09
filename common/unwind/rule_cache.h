/* The process-wide cache from a code address to its rule. Lock-free; safe in a signal handler.
 *
 * Between two samples the program evicts us from the processor's caches, so this is as dense as it
 * can be. Programs have few distinct rules: each is stored once and never changed. A slot is one
 * word, with a rule's number and a tag. The tag includes the object's identity, so the rules of an
 * unloaded library are not found again. */
#pragma once

#include "common/unwind/rule.h"

#include <stdatomic.h>
#include <stddef.h>

enum {
    RULE_BITS = 13, /* of a hashed address, that choose a set; a rule's number takes their place */
    RULE_SETS = 1 << RULE_BITS,
    MAX_RULES = 1 << RULE_BITS,
    RULE_WAYS = 4,
};

/* 256 KiB and 192 KiB, touched only where used. Rule 0 marks an empty slot. */
extern _Atomic uint64_t rule_slots[RULE_SETS][RULE_WAYS];
extern struct rule distinct_rules[MAX_RULES];

/* A bijection, so the set and the tag together tell the address. */
static inline uint64_t rule_hash(uint64_t address)
{
    return address * UINT64_C(0x9e3779b97f4a7c15);
}

static inline _Atomic uint64_t *rule_set_of(uint64_t address)
{
    return rule_slots[rule_hash(address) >> (64 - RULE_BITS)];
}

static inline uint64_t rule_tag(uint64_t identity, uint64_t address)
{
    return (rule_hash(address) ^ identity) << RULE_BITS;
}

/* NULL on a miss. */
static inline const struct rule *rule_cache_find(uint64_t identity, uint64_t address)
{
    const _Atomic uint64_t *set = rule_set_of(address);
    const uint64_t tag = rule_tag(identity, address);
    for (int way = 0; way < RULE_WAYS; way++) {
        const uint64_t number = atomic_load_explicit(&set[way], memory_order_acquire) ^ tag;
        if (number - 1 < MAX_RULES - 1)
            return &distinct_rules[number];
    }
    return NULL;
}

/* Does nothing if the rule is new and there are MAX_RULES already. */
void rule_cache_store(uint64_t identity, uint64_t address, const struct rule *rule);
