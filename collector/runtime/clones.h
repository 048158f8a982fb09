/* Follows processes that are made with clone, which runs none of fork's handlers, and prepares for
 * changes of namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call before a clone. Returns whether the child is to call clones_begin_child. */
bool clones_prepare(uint64_t flags);
void clones_begin_child(void);

/* Whether we may be a clone that has the thread-local storage of a thread which is running too. */
bool clones_may_share_thread(void);
