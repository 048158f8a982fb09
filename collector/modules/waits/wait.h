/* One call that may block, from its announcement to its samples. Safe in a signal handler; nothing
 * here changes errno.
 *
 * A wait is announced before the call, as an unfinished sample, so that a kill leaves it behind.
 * Afterwards that is withdrawn. A wait of at least the threshold is then recorded as it was, and a
 * shorter one with a chance in proportion to its length, weighing the threshold.
 *
 * A call may never return, because of a cancellation or a longjmp. No cleanup handler is
 * registered for that: the thread's next wait, or its end, finds out. */
#pragma once

#include "collector/modules/waits/blocking.h"
#include "collector/modules/waits/contention.h"
#include "collector/wrappers/recorder.h"
#include "common/format/wait_format.h"

extern struct wait_switches {
    bool locks, io;
    /* Whether a lock may be tried before it is taken. Otherwise its state is only looked at, which
     * misses a wait that begins in the same instant. */
    bool tries_mutexes, tries_rwlocks;
} waits_on;

static inline bool wait_measures_io(void)
{
    return waits_on.io && runtime_is_recording();
}

/* Lives in the wrapper's frame. */
struct wait {
    bool is_measured, is_io, is_announced, was_paused;
    bool counts_blocking_only; /* rather than all the elapsed time */
    uint64_t subject, detail;
    uint64_t start, end, waited_before;
    struct reading reading;
    struct contention *contention;
    struct call call;
};

/* Each of these begins a wait, which is not measured if its kind is off. `function` is the real
 * one, and becomes the leaf of the stack. */
void wait_for_lock(struct wait *wait, const void *function, enum lock_kind kind, const void *lock,
                   pid_t holder);
void wait_for_mutex(struct wait *wait, const void *function, const pthread_mutex_t *mutex);
void wait_for_io(struct wait *wait, const void *function, uint64_t subject);
/* `is_quick` says that most such calls are, as on storage: in a burst of them, few are announced.
 */
void wait_for_file(struct wait *wait, const void *function, uint64_t subject, bool is_quick);

/* Ends it, and records it if it is chosen. */
void wait_end(struct wait *wait);

/* Ends it as no wait at all: the call was refused, or did not have to wait. */
void wait_dismiss(struct wait *wait);

static inline void wait_end_if(struct wait *wait, bool has_waited)
{
    if (has_waited)
        wait_end(wait);
    else
        wait_dismiss(wait);
}

/* Measures a call, and has its value. */
#define WAIT_FOR_IO(subject, function, arguments)      \
    ({                                                 \
        struct wait measured;                          \
        wait_for_io(&measured, function, subject);     \
        const __auto_type result = function arguments; \
        wait_end(&measured);                           \
        result;                                        \
    })

/* The same for a lock. `has_waited` is an expression, in which that value is `result`. */
#define WAIT_FOR_LOCK(kind, lock, holder, function, arguments, has_waited) \
    ({                                                                     \
        struct wait measured;                                              \
        wait_for_lock(&measured, function, kind, lock, holder);            \
        const __auto_type result = function arguments;                     \
        wait_end_if(&measured, has_waited);                                \
        result;                                                            \
    })

/* wait_end in two steps, between which the subject may be changed. The first returns the time
 * waited, and clears `is_measured` if recording is paused. */
uint64_t wait_stop(struct wait *wait);

/* So many bytes of a file, which may be 0. */
struct moved {
    uint64_t file, bytes;
};
#define NOTHING_MOVED ((struct moved){0})
void wait_record(struct wait *wait, uint64_t time, struct moved read, struct moved written);

/* Records bytes that no wait goes with. */
void wait_record_bytes(struct moved read, struct moved written);

/* For a thread that has released the mutex, after others had waited so long for it. */
void wait_blame(const void *function, const pthread_mutex_t *mutex, uint64_t time);

/* Ends a wait that the thread was taken out of. Any is, if the thread is ending. */
void wait_end_abandoned(bool is_ending);

void wait_after_fork(void);
