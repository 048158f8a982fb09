/* Keeps walks out of what Python frees as it shuts down.
 *
 * A thread's frames keep their code alive, except then: a daemon thread may still be in native code
 * while its frames and their names are freed. So no walk of such a thread begins after the shutdown
 * has, and munmap waits for one that began before. That leaves only what free gives back by itself.
 */
#pragma once

#include "common/python/description.h"

/* Around each walk. */
struct shutdown shutdown_begin_walk(const struct interpreter *python);
void shutdown_end_walk(void);

void shutdown_before_munmap(const struct interpreter *python);
void shutdown_after_fork(void);
