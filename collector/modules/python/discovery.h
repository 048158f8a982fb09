/* Finds the CPython in this process. */
#pragma once

#include "common/python/interpreter.h"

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
