/* The state of the preloaded library in one process image.
 *
 * The runtime calls no libc function once it has started, except to pass an intercepted call on.
 * Unless a declaration says otherwise, everything in this folder is safe in a signal handler. */
#pragma once

#include "collector/protocol/control.h"
#include "collector/writer/process_writer.h"

#define EXPORTED __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct runtime {
    struct control *control; /* NULL if this process belongs to no run */
    /* On a page that any kind of fork wipes, so a child that we did not see made stays silent. */
    bool *is_recording;
    long pid;
    uint32_t process, stream_number;
    size_t page_size;
    atomic_bool is_paused; /* by the program */
    bool has_retired;
    atomic_bool has_no_counter_access;               /* by PR_SET_TSC */
    int (*read_clock)(clockid_t, struct timespec *); /* through the vDSO, or NULL */
    struct stream stream;
    struct process_writer writer;
    uint64_t secret[2];
    /* Copies of the control page's, which a process with fewer rights could change. */
    bool has_hardware_counters;
    uint32_t source_count;
    struct source_settings sources[MAX_SOURCES];
    char runtime_path[PATH_MAX], control_path[PATH_MAX];
};

extern struct runtime runtime;

/* Starts the runtime if its constructor has not run yet. Not for signal handlers. */
void runtime_ensure_started(void);

/* True in a vfork child too, which shares its parent's memory. */
static inline bool runtime_is_recording(void)
{
    return runtime.is_recording && *runtime.is_recording;
}

/* A seccomp filter may forbid even getpid. */
static inline long runtime_getpid(void)
{
    return runtime.has_retired ? runtime.pid : SYS(SYS_getpid);
}

/* False in a vfork child, which must leave its parent's state alone. */
static inline bool runtime_owns_process(void)
{
    return runtime_is_recording() && SYS(SYS_getpid) == runtime.pid;
}

uint64_t runtime_now(void);

/* By the program, by a signal, or by -t. */
static inline bool runtime_is_paused(uint64_t now)
{
    return runtime.is_paused || control_is_paused(runtime.control, now);
}

/* Records trouble, once per kind and process. */
void runtime_note(enum note note, int error);

/* Tells collect that the stream names a file that it may want to archive. */
void runtime_announce(void);

/* Records the process's CPU time so far, and why. */
void runtime_write_end(enum end_reason reason);

/* Stops sampling this thread, and records the end of the process. */
void runtime_before_exit(void);

/* Stops recording for good, here and in any child, and from then on makes no system call that the
 * program did not ask for. */
void runtime_retire(void);

/* The child's half of a fork. */
void runtime_after_fork(void);
