#include "common/unwind/rule_cache.h"

#include "common/base/bytes.h"

enum { RULE_LISTS = 512 };

_Atomic uint64_t rule_slots[RULE_SETS][RULE_WAYS] __attribute__((aligned(64)));
struct rule distinct_rules[MAX_RULES];

/* Lists of rule numbers, by hash. Threads that race may each add the same rule, which is harmless.
 */
static _Atomic uint16_t first_in_list[RULE_LISTS];
static uint16_t next_in_list[MAX_RULES];
static atomic_uint last_number;

struct rule_words {
    uint64_t word[3];
};

static struct rule_words words_of(const struct rule *rule)
{
    struct rule_words words;
    __builtin_memcpy(&words, rule, sizeof words);
    return words;
}

/* 0 if there is no room. */
static uint32_t number_of(const struct rule *rule)
{
    const struct rule_words ours = words_of(rule);
    _Atomic uint16_t *list =
        &first_in_list[mix64(ours.word[0] ^ mix64(ours.word[1] + ours.word[2])) % RULE_LISTS];
    uint16_t first = *list;
    for (uint32_t number = first; number; number = next_in_list[number]) {
        const struct rule_words theirs = words_of(&distinct_rules[number]);
        if (ours.word[0] == theirs.word[0] && ours.word[1] == theirs.word[1] &&
            ours.word[2] == theirs.word[2])
            return number;
    }
    const uint32_t number = last_number < MAX_RULES ? ++last_number : MAX_RULES;
    if (number >= MAX_RULES)
        return 0;
    distinct_rules[number] = *rule;
    do
        next_in_list[number] = first;
    while (!atomic_compare_exchange_weak(list, &first, (uint16_t)number));
    return number;
}

/* The oldest slot gives way. Every word is valid alone, so a race costs at most a miss. */
void rule_cache_store(uint64_t identity, uint64_t address, const struct rule *rule)
{
    _Atomic uint64_t *set = rule_set_of(address);
    const uint32_t number = number_of(rule);
    uint64_t slot = number ? rule_tag(identity, address) | number : 0;
    for (int way = 0; way < RULE_WAYS && slot; way++)
        slot = atomic_exchange(&set[way], slot);
}
