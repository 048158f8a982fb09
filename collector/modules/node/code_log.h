/* Records each piece of code that V8 makes or moves, and each script, in the stream's code blocks.
 * Any thread may call these, but not in a signal handler. */
#pragma once

#include "collector/modules/node/engine.h"

/* False if there is no memory for it. */
bool code_log_start(void);

/* For EVENT_ADDED and EVENT_MOVED. `isolate` is a number that no other isolate of this process has
 * had; or 0 for a builtin, whose instructions are in node's own file. */
void code_log_write(const struct code_event *event, uint32_t isolate);

/* A forked child records no code, since V8 cannot run there without its other threads. */
void code_log_after_fork(void);
