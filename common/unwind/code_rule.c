#include "common/unwind/code_rule.h"

#include "common/unwind/flow.h"

enum {
    FORWARD_BUDGET = 4000, /* instructions */
    ENTRY_BUDGET = 40000,
    ENTRY_SEARCH_DISTANCE = 1 << 16, /* bytes */
    CALLER_DISTANCE = 1 << 16,
    COLD_PART_SIZE = 1 << 11,
    HOT_PART_DISTANCE = 1 << 22,
};

struct query {
    uint64_t pc;
    bool is_return_address;
};

static struct finding less_doubtful(struct finding a, struct finding b)
{
    return b.doubt < a.doubt ? b : a;
}

/* The part of `code` from `before` bytes below `address` to `after` bytes above it. */
static struct span part_around(const struct span *code, uint64_t address, uint64_t before,
                               uint64_t after)
{
    const uint64_t at = address - code->address, start = at < before ? 0 : at - before;
    const uint64_t end = code->size - at < after ? code->size : at + after;
    return (struct span){code->bytes + start, code->address + start, end - start};
}

/* A few instructions that end in an indirect jump may be a function, or just a block of one. */
static bool is_mere_fragment(const struct flow_search *search, uint64_t entry)
{
    if (search->has_returned || search->body_source != BODY_AT_JUMP)
        return false;
    const struct span nearby = part_around(search->code, entry, CALLER_DISTANCE, CALLER_DISTANCE);
    return !find_transfer(&nearby, FLOW_CALL, entry, entry);
}

/* Searches from the entry of the function around `inside`, which it returns; 0 if there is none. */
static uint64_t search_from_entry(struct flow_search *search, struct query query, uint64_t inside)
{
    struct finding fragment = {.doubt = DOUBT_NO_RULE};
    uint64_t fragment_entry = 0;
    search->budget = ENTRY_BUDGET;
    for (uint64_t entry = inside; inside - entry < ENTRY_SEARCH_DISTANCE &&
                                  span_contains(search->code, entry) && search->budget;
         entry -= INSTRUCTION_ALIGNMENT) {
        if (!may_start_function(search->code, entry) ||
            !flow_from_entry(search, entry, query.pc, query.is_return_address))
            continue;
        if (is_mere_fragment(search, entry)) {
            if (search->best.doubt < fragment.doubt) {
                fragment = search->best;
                fragment_entry = entry;
            }
            continue;
        }
        if (fragment_entry && search->best.doubt >= DOUBT_UNSEEN_JUMP &&
            search->body_source != BODY_AT_SWITCH)
            break;
        if (search->best.doubt >= DOUBT_SUSPECT)
            flow_assume_block(search, inside);
        if (search->best.doubt >= DOUBT_SUSPECT && inside > query.pc)
            flow_assume_block(search, query.pc - query.is_return_address);
        if (search->best.doubt < DOUBT_NO_RULE)
            return entry;
    }
    search->best = fragment;
    return fragment_entry;
}

/* The long jump that lands closest before `address`, and after `floor`; 0 if there is none. Linkers
 * put cold parts first, so it is looked for further on, and at first beyond the cold part itself.
 */
static uint64_t find_jump_into(const struct span *code, uint64_t address, uint64_t floor)
{
    const struct span near = part_around(code, address, 0, COLD_PART_SIZE);
    const struct span far = part_around(code, address + near.size, 0, HOT_PART_DISTANCE);
    const uint64_t jump = find_transfer(&far, FLOW_JUMP, floor + 1, address);
    return jump ? jump : find_transfer(&near, FLOW_JUMP, floor + 1, address);
}

struct rule code_rule(const struct span *code, uint64_t pc, bool is_return_address)
{
    const struct query query = {pc, is_return_address};
    const uint64_t inside = pc - (is_return_address ? INSTRUCTION_ALIGNMENT : 0);
    if (!span_contains(code, inside))
        return (struct rule){.kind = RULE_NONE};
    struct flow_search search; /* not cleared: it is large */
    search.code = code;
    search.budget = FORWARD_BUDGET;
    flow_to_return(&search, pc, is_return_address, DOUBT_NO_RULE);
    const struct finding forward = search.best;
    if (forward.doubt < DOUBT_SUSPECT)
        return forward.rule;

    const uint64_t entry = search_from_entry(&search, query, inside);
    const struct finding local = search.best, best = less_doubtful(forward, local);
    const bool is_reached = local.doubt < DOUBT_UNSEEN_JUMP;
    if (local.doubt == 0 || (is_reached && search.has_returned) ||
        (local.doubt < DOUBT_SUSPECT && search.body_source == BODY_AT_SWITCH))
        return local.rule;

    /* It may be in a cold part, which has no entry but a jump from the rest of its function. */
    const uint64_t floor = inside - entry < COLD_PART_SIZE ? entry : inside - COLD_PART_SIZE;
    const uint64_t jump = find_jump_into(code, inside, floor);
    if (!jump || (is_reached && flow_came_near(&search, jump)))
        return best.rule;
    search_from_entry(&search, query, jump);
    return search.best.doubt < (is_reached ? DOUBT_SUSPECT : DOUBT_UNTRUSTED) ? search.best.rule
                                                                              : best.rule;
}

struct rule code_rule_without_calls(const struct span *code, uint64_t pc)
{
    struct flow_search search;
    search.code = code;
    search.budget = FORWARD_BUDGET;
    flow_to_return(&search, pc, false, 0);
    return search.best.doubt ? (struct rule){.kind = RULE_NONE} : search.best.rule;
}
