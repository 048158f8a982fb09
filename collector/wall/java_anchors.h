/* Finds a thread's *anchor*, where HotSpot notes its last Java frame as it leaves Java code. */
#pragma once

#include "common/hotspot/step.h"

#include <glib.h>

/* Of the thread whose stack holds `sp`. Its `sp` is 0 if that is no Java thread, or has no Java
 * frames, or is running Java code. Its `fp` may be 0 or stale unless the frame is interpreted.
 * `threads` remembers the JavaThreads, by their IDs. */
struct frame_place java_anchor_of(const struct hotspot *jvm, GHashTable *threads, pid_t tid,
                                  uint64_t sp);
