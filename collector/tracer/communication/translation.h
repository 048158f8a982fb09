/* The hooks of struct mode by which --comm instruments code.
 *
 * The stack is whatever memory the stack pointer has been lowered over, until that is freed or
 * unmapped. So it needs no knowledge of threads, signal stacks or fibers. */
#pragma once

#include "collector/tracer/mode.h"

void comm_begin_block(struct translation *translation);
void comm_before_statement(struct translation *translation, const IRStmt *statement);
void comm_side_exit(struct translation *translation, const IRStmt *exit);
void comm_access(struct translation *translation, const struct access *access);
void comm_end_block(struct translation *translation);
