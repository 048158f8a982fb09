/* Which instructions belong to a function that was inlined in others, its hosts. The view knows
 * only those that were sampled, so this asks the debug information about the rest. */
#pragma once

#include "analyzer/view/view.h"

/* Whether the frame is of a call that was inlined in another function's code. */
bool frame_is_inlined(const struct frame *frame);

typedef struct inlined_code inlined_code;

/* `functions` must outlive the result. */
struct inlined_code *inlined_code_new(const GPtrArray *functions);
void inlined_code_free(struct inlined_code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inlined_code, inlined_code_free)

/* If the instruction is part of one of the functions, or of a call that is inlined in one: that
 * function's frame there, which lasts until the next call. Otherwise NULL. */
const struct source_frame *inlined_code_frame(struct inlined_code *code, struct load_object *object,
                                              uint64_t address);
