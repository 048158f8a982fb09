/* The process-wide cache from a code address to its rule. Lock-free; safe in a signal handler.
 *
 * A slot stores its key combined with its contents. A slot torn by concurrent writers therefore
 * matches no key, and is merely a miss. Keys include the object's identity, so the rules of an
 * unloaded library can never be found again. */
#pragma once

#include "collector/unwind/rule.h"
#include "collector/unwind/target.h"

enum { RULE_CACHE_BITS = 15 }; /* 1 MiB, touched only where used */

struct rule_slot {
    uint64_t check, word[3];
};

extern struct rule_slot rule_cache[1 << RULE_CACHE_BITS];

static inline uint64_t rule_key(const struct code_object *object, uint64_t address)
{
    return address ^ object->identity << 48;
}

/* Neighbouring addresses get neighbouring slots, so that a small program touches few pages. */
static inline struct rule_slot *rule_slot_of(uint64_t key)
{
    const uint64_t region = (key >> 7) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS);
    return &rule_cache[region ^ (key / INSTRUCTION_ALIGNMENT & 127)];
}

static inline uint64_t rule_digest(const uint64_t word[3])
{
    return word[0] * UINT64_C(0x9e3779b97f4a7c15) + word[1] * UINT64_C(0xbf58476d1ce4e5b9) +
           word[2] * UINT64_C(0x94d049bb133111eb);
}

static inline bool rule_cache_find(uint64_t key, struct rule *rule)
{
    const struct rule_slot *slot = rule_slot_of(key);
    const uint64_t word[3] = {__atomic_load_n(&slot->word[0], __ATOMIC_RELAXED),
                              __atomic_load_n(&slot->word[1], __ATOMIC_RELAXED),
                              __atomic_load_n(&slot->word[2], __ATOMIC_RELAXED)};
    __builtin_memcpy(rule, word, sizeof *rule);
    return (__atomic_load_n(&slot->check, __ATOMIC_RELAXED) ^ rule_digest(word)) == key;
}

static inline void rule_cache_store(uint64_t key, const struct rule *rule)
{
    struct rule_slot *slot = rule_slot_of(key);
    uint64_t word[3];
    __builtin_memcpy(word, rule, sizeof word);
    for (int i = 0; i < 3; i++)
        __atomic_store_n(&slot->word[i], word[i], __ATOMIC_RELAXED);
    __atomic_store_n(&slot->check, key ^ rule_digest(word), __ATOMIC_RELAXED);
}
