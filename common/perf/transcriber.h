/* Turns perf's records into the streams of an ordinary experiment. It serves perf.data files, and
 * collect when that samples a process from outside. Records are untrusted. */
#pragma once

#include "common/copies/copy_late.h"
#include "common/format/perf_record.h"
#include "common/perf/kernel_log.h"
#include "common/perf/tasks.h"

enum { NO_METRIC = MAX_METRICS };

struct transcribed_event {
    struct perf_event_attr attr;
    uint32_t metric, kernel_metric; /* for samples in user mode and for the rest; or NO_METRIC */
    bool is_precise;                /* its PC is the next one, where it is not flagged as exact */
    /* Its records are flagged as exact, but show only where the CPU stood: see portable_events.h.
     */
    bool names_bystanders;
    /* The kernel steers its period, and a record may give the one that begins, not that which ends.
     */
    bool gives_next_period;
    uint8_t wanted_operation; /* if set, a PERF_MEM_OP_ bit without which a sample is dropped */
    /* If set, the event has had a counter only for the second of these times out of the first. */
    uint64_t time_enabled, time_running;
    struct late_evidence late;
    /* What its samples had. */
    uint64_t samples, period_sum, scaled_sum, exact_samples, data_addresses, branches, mispredicted;
};

struct transcriber {
    struct tasks tasks;
    /* Settings, which the caller may change after transcriber_new. */
    bool walks_copies; /* they are of our own architecture */
    bool hides_kernel; /* a sample in the kernel is charged to the user code that entered it */
    struct kernel_log *kernel_log; /* if set, gets the frames that this hides */
    bool hides_runtime; /* stacks lack the frames of our runtime, as those that it takes do */
    /* If set, gives the arguments of a process that has just started, each with its terminator; or
     * NULL. Processes are then recorded even if they are never sampled. */
    GBytes *(*command_of)(uint32_t pid);
    struct later_memory *later; /* if set, completes stacks that go on past their copies */
    GHashTable *events_by_id;   /* if set, finds the members of groups whose leader reads them */

    struct known_calls known_calls;

    /* What could not be used. */
    uint64_t lost_records;  /* for want of room in a ring */
    uint64_t lost_samples;  /* by the hardware */
    uint64_t lost_in_total; /* as perf sums up `lost_records` again at its end */
    uint64_t malformed_records, unwalked_copies, short_copies, deferred_callchains;

    uint64_t throttles; /* that are yet to be written */
    GHashTable *last_counts;
    uint64_t frames[MAX_STACK_DEPTH];
    struct branch branches[MAX_BRANCHES];
};

/* `sink` must outlive it. */
struct transcriber *transcriber_new(struct block_sink *sink, mapped_file_opener *open,
                                    void *context);

/* Takes records in order of time, which is 0 for one that has none. Other types than these are
 * ignored: SAMPLE, COMM, FORK, EXIT, MMAP, MMAP2, KSYMBOL, LOST, LOST_SAMPLES and THROTTLE. */
void transcriber_take(struct transcriber *transcriber, struct transcribed_event *event,
                      const void *record, uint64_t time);

/* How many samples were lost, each counted once. */
uint64_t transcriber_lost(const struct transcriber *transcriber);

/* Ends every stream, and frees it. */
void transcriber_finish(struct transcriber *transcriber);
