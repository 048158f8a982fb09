/* Follows a thread's chain of Python frames, and pairs them with the evaluators on its machine
 * stack.
 *
 * A signal may arrive between any two of the interpreter's stores, in whichever order the compiler
 * has put them. So a chain counts only if it agrees with the machine stack from end to end. */
#pragma once

#include "common/python/frames.h"
#include "common/python/thread_state.h"
#include "common/unwind/registers.h"

enum { MAX_PYTHON_DEPTH = 4096 };

/* As a frame's evaluator. */
#define BEYOND_WALK UINT32_MAX

struct chain_source {
    const struct interpreter *python;
    struct reader *reader;
    const struct stack *stack; /* with its stack pointers */
    /* Of the innermost machine frame. NULL for the outer part of a stack, which cannot change. */
    const struct registers *registers;
    struct thread_state state;
};

struct python_chain {
    uint32_t count;
    uint32_t flags; /* PYTHON_LACKS_INNER and PYTHON_LACKS_OUTER */
    /* Evaluators further in than its first. One may be starting or ending. */
    uint32_t unpaired;
    bool is_sound;    /* it agrees with the machine stack */
    bool is_doubtful; /* its first frame's link to the second may be stale */
    struct python_frame frames[MAX_PYTHON_DEPTH]; /* innermost first, without dummies */
};

void chain_follow(const struct chain_source *source, struct python_chain *chain);
