/* One step by libunwind, for the frames whose tables do not fit a compact rule.
 *
 * libunwind runs in remote mode on our own accessors: its local mode takes the loader's lock and
 * probes memory through a pipe whose descriptors the program may have reused. */
#pragma once

#include "collector/unwind/registers.h"
#include "collector/unwind/target.h"

#if defined(__x86_64__)
#define LIBUNWIND_SONAME "libunwind-x86_64.so.8"
#else
#define LIBUNWIND_SONAME "libunwind-aarch64.so.8"
#endif

/* Binds to `library`, a handle of LIBUNWIND_SONAME. May open a pipe that nothing will use. Not for
 * signal handlers. Until this succeeds, every step fails. */
bool full_step_init(void *library);

/* Call in a forked child: another thread may have held libunwind's lock. */
void full_step_after_fork(void);

/* Replaces `registers` by the caller's, using the tables at `lookup`. Safe in a signal handler. */
bool full_step(struct walk_target *target, const struct code_object *object, uint64_t lookup,
               struct registers *registers);
