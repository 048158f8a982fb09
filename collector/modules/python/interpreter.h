/* Finds the CPython in this process, by the symbols that every build exports. None of its code is
 * ever called. */
#pragma once

#include "collector/modules/python/layout.h"
#include "common/unwind/walk.h"

struct interpreter {
    struct layout layout;
    uint64_t runtime, code_type;
    struct span evaluator; /* the function that runs bytecode */
    /* The rest is set by the time that interpreter_of returns it. */
    bool can_vanish;
    struct span file;
    struct span cold_part; /* of the evaluator, if the compiler has split one off */
};

/* Among the files that the program starts with. False if there is none that can be read. */
bool interpreter_find_at_start(void);

/* A library that may be one is being loaded. It is looked at once it is on a stack, since only then
 * is it sure to be whole and relocated. */
void interpreter_expect(void);

/* The one in use, or NULL. `stack` has just been walked in `target`. */
const struct interpreter *interpreter_of(struct walk_target *target, const struct stack *stack);

/* What that last gave. */
const struct interpreter *interpreter_in_use(void);

/* False only if the stack is sure to have no frame in one. */
bool interpreter_may_be_in(const struct stack *stack);

void interpreter_after_fork(void);

/* These take a frame of a struct stack. */

static inline bool is_in_interpreter(const struct interpreter *python, uint64_t frame)
{
    return span_contains(&python->file, frame - 1);
}

static inline bool is_in_evaluator(const struct interpreter *python, uint64_t frame)
{
    return span_contains(&python->evaluator, frame - 1) ||
           span_contains(&python->cold_part, frame - 1);
}
