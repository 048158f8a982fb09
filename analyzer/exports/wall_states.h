/* What the exports need in order to show the metric wall by the state of its thread. */
#pragma once

#include "analyzer/load/profile.h"

/* An export shows STATE_UNSEEN as blocked. */
enum { SHOWN_STATES = STATE_IDLE + 1 };

/* Waits count no samples. Where an export keeps what has the most, so many nanoseconds of being
 * blocked stand for one. */
enum { WAIT_PER_SAMPLE = 1000000 };

extern const char *const thread_state_names[SHOWN_STATES];

/* Of the node's wall, apart from its wall-blocked. The tree tells that also of what has no single
 * samples, and whichever frames the view hides. */
enum thread_state state_at_node(const struct profile *profile, uint32_t node);
