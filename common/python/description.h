/* Works out the Python frames of one machine stack: a thread's own, or the part of another's that
 * it has been lent. */
#pragma once

#include "common/python/chain.h"
#include "common/python/places.h"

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

/* How far Python has shut down. It then frees the frames of threads that are still alive. */
struct shutdown {
    uint64_t by_state; /* the only thread state that is still alive; 0 while all are */
    uint32_t era;      /* a state that was found in another is dead */
};

struct subject {
    struct chain_source source; /* but for its state */
    uint64_t handle;            /* the thread's pthread_t */
    struct known_state *known;
    struct shutdown shutdown;
    enum care care; /* that is enough for the names of frames that are known to be alive */
    struct fact_keeper *keeper;
};

/* False if the stack is sure to have no Python frames. */
bool may_have_frames(const struct chain_source *source);

/* `chain` is room to work in. Returns whether it has found the source's state. */
bool describe_subject(struct subject *subject, struct python_chain *chain, struct description *out);

/* Gives its `count` words as a sample has them, and returns its part of the sample's state.
 * `outside` is the number of the interpreter's frames in the stacks further out. */
uint64_t description_export(const struct description *part, uint32_t outside, uint64_t *words);
