/* Go's frames: their rules, from its own table, and the ways across its changes of stack. */
#pragma once

#include "common/elf/go_table.h"
#include "common/unwind/walk.h"

/* For a code_object whose `own_tables` are a go_table. */
own_rule_finder go_rule;

/* A walk has stopped in the last frame of `stack`, whose `registers` these are. If that is a Go
 * function which moves the stack pointer, replaces them by those of a caller. Without a frame
 * pointer, only a call of C can be crossed. */
bool go_step_across(struct walk_target *target, struct registers *registers, struct stack *stack);

/* Completes a stack that has stopped in Go's code from the kernel's walk of the frame pointers,
 * which Go always keeps. False, with the stack as it was, unless that reaches an outermost frame.
 */
bool go_follow_chain(struct walk_target *target, struct cursor chain, struct stack *stack);
