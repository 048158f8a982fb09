/* Lets a wrapper record samples at its caller's stack.
 *
 * Any thread may call these at any time: before the runtime has started, in a signal handler, on a
 * small stack, after vfork. They keep errno, and usually make no system call. `function` is the
 * real one that is wrapped, which becomes the leaf frame, or NULL.
 *
 * A caller sets a sample's metric and weight, and may set its subject, with that flag, and its
 * time, which is otherwise now. The recorder completes it, in place; the samples after the first
 * become SAMPLE_IS_FURTHER. */
#pragma once

#include "collector/runtime/runtime.h"
#include "common/format/sample.h"

/* A call that may block. It lives in the wrapper's frame, and needs no initial value. */
struct call {
    volatile uintptr_t seal;
    const void *function;
};

/* A record without a stack. It is stored as its time and subject, each a difference from the last
 * in its block, and its detail. */
struct side_record {
    uint8_t type;
    uint64_t time, subject, detail;
};

/* runtime_now, with its own time counted as overhead. */
uint64_t recorder_now(void);

/* False if nothing was recorded, as while recording is paused. */
bool recorder_write(const void *function, struct sample *samples, size_t count);

/* Records an amount of a metric that has no stack. */
void recorder_write_unsampled(uint32_t metric, uint64_t amount);

/* Walks the stack and records the sample as SAMPLE_IS_UNFINISHED, which is what a killed process
 * leaves. Within another call, or in a thread that we do not know, it records nothing yet. The
 * record is withdrawn if the program jumps out of the call or the thread ends in it. */
void recorder_begin(struct call *call, const void *function, struct sample *unfinished);

/* Replaces that record by `count` samples, which may be none. A `call` of NULL stands for the one
 * that the thread did not return from. */
bool recorder_finish(struct call *call, struct sample *samples, size_t count);

/* Whether a call that began has lost its frame, given that the thread now has one at `here`. */
bool recorder_is_abandoned(const struct call *call, const void *here);

/* `kind` is any from FIRST_SIDE_BLOCK on. This records while paused too. */
bool recorder_write_side(enum block_kind kind, const struct side_record *record);
