/* Sets aside the accesses in a watchpoint's rests that no sample can stand for. They count in the
 * total, under <Unsampled>. */
#pragma once

#include "collector/runtime/watch_turns.h"

/* Takes accesses of the leader's. The other busy variables are taken to have had as many for each
 * as in the fastest loop known, if that is far faster than this one, and otherwise none. False
 * in that last case. */
bool watch_leave_unplaced(struct watch_turns *turns, double accesses);

/* A whole visit of a far faster loop may fit in one rest. What that adds is real, but is not this
 * loop's. If several rests in a row are that fast, this loop is taken to have sped up. They are
 * made shorter, since long ones could each hide another visit. */
void watch_set_aside_surge(struct watch_turns *turns);
