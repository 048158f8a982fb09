/* Follows every path from one instruction, on symbolic values, and keeps the best rule found.
 *
 * Machine code does not say whether a call returns or where an indirect jump leads, so each path
 * carries the doubt of what it has assumed, and the least doubtful is followed first. Work and
 * memory are bounded. Safe in a signal handler. */
#pragma once

#include "common/unwind/symbolic.h"

enum { MAX_STATES = 32, MAX_PENDING = 512, VISITED_SIZE = 4096 };

enum doubt {
    DOUBT_CALL = 1,             /* that it returns */
    DOUBT_TAIL_CALL = 4,        /* that an indirect jump after an epilogue is one */
    DOUBT_SUSPECT = 1 << 10,    /* from here on, a second opinion is worth its cost */
    DOUBT_UNSEEN_JUMP = 1 << 9, /* that a block which nothing leads to has its function's frame */
    DOUBT_UNTRUSTED = 1 << 16,
    DOUBT_NO_RULE = 1 << 30,
};

struct finding {
    struct rule rule;
    uint32_t doubt;
};

struct flow_path {
    uint64_t address;
    uint32_t doubt;
    uint16_t state;
    bool has_called;
    struct value sp_at_call; /* the highest at any call so far */
};

/* Under 50 KiB. The caller sets `code` and `budget`, and reads `best`. */
struct flow_search {
    const struct span *code;
    uint32_t budget; /* instructions that may still be decoded */
    struct finding best;

    struct symbols symbols;
    struct state states[MAX_STATES];
    uint32_t state_users[MAX_STATES];
    struct flow_path pending[MAX_PENDING];
    uint32_t visited[VISITED_SIZE];
    uint32_t pending_count, visited_count;
    bool checks_callees;

    /* Only in a search from an entry. */
    uint64_t goal;
    bool goal_follows_call, is_refuted, has_returned;
    enum { BODY_UNKNOWN, BODY_AT_JUMP, BODY_AT_CALL, BODY_AT_SWITCH } body_source;
    struct state body; /* the function's state between its prologue and its epilogues */
};

/* Finds the rule at `pc` from the returns that it leads to, assuming at most `most_doubt`. */
void flow_to_return(struct flow_search *search, uint64_t pc, bool is_return_address,
                    uint32_t most_doubt);

/* Finds the rule at `pc` from a function's entry. False if the code shows that `entry` is none. */
bool flow_from_entry(struct flow_search *search, uint64_t entry, uint64_t pc,
                     bool is_return_address);

/* Whether the last search followed a block that starts shortly before `address`. */
bool flow_came_near(const struct flow_search *search, uint64_t address);

/* Goes on from an entry as if the block around `address` were a case of a switch or a landing pad.
 */
void flow_assume_block(struct flow_search *search, uint64_t address);
