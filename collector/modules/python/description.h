/* Works out the Python frames of one machine stack: a thread's own, or the part of another's that
 * it has been lent. */
#pragma once

#include "collector/modules/python/chain.h"
#include "collector/modules/python/shutdown.h"

enum { MAX_WORDS = 2 * MAX_PYTHON_DEPTH };

/* As python_format.h has them, but innermost first, and with anchors that count from there too. */
struct description {
    uint32_t flags, interpreter_frames, count;
    uint64_t words[MAX_WORDS];
};

/* The state that was last found for a thread. Zero is none. */
struct known_state {
    uint64_t address, next_search;
    uint32_t era;
};

struct subject {
    struct chain_source source; /* but for its state */
    uint64_t handle;            /* the thread's pthread_t */
    struct known_state *known;
    struct shutdown shutdown;
    enum care care; /* that is enough for the names of frames that are known to be alive */
};

/* False if the stack is sure to have no Python frames. */
bool may_have_frames(const struct chain_source *source);

/* `chain` is room to work in. */
void describe_subject(struct subject *subject, struct python_chain *chain, struct description *out);
