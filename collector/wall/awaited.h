/* Says what a sleeping thread waits for, from its system call and what the arguments refer to. */
#pragma once

#include "collector/wall/blocked_stack.h"
#include "collector/wall/sockets.h"
#include "common/format/wall_format.h"

/* `stack` is the one that it sleeps at. An answer that took a look at descriptors is remembered
 * for that stack for a while. This never gives AWAITS_THREAD or AWAITS_RESUMPTION. */
enum awaited awaited_by(const struct sleeper *sleeper, const struct sleep_point *point,
                        GBytes *stack, struct sockets *sockets);

/* The ID of the thread that it may be joining, or 0. */
uint32_t awaited_thread(const struct sleep_point *point);
