/* Puts a wait's stack into words. The frames that matter are the program's own, so a description
 * starts outside libc, the standard libraries and their headers. */
#pragma once

#include "analyzer/analysis/printing.h"

struct told_stack {
    GPtrArray *frames; /* struct frame, innermost first; at least one */
    guint first_own;
};

struct told_stack told_stack_of(const struct analysis *analysis, uint32_t node);
void told_stack_clear(struct told_stack *stack);
#define auto_told_stack __attribute__((cleanup(told_stack_clear))) struct told_stack

static inline const struct frame *told_stack_own(const struct told_stack *stack)
{
    return stack->frames->pdata[stack->first_own];
}

/* The caller frees each of these. */

/* "root;...;leaf" */
char *told_stack_folded(const struct told_stack *stack);

/* With the call that it made: "fputs < pay (bank.c:12) < transfer < worker" */
char *told_stack_brief(const struct told_stack *stack);

/* "pay (bank.c:12)" */
char *told_frame(const struct frame *frame);
