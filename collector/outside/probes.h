/* The perf events on a program. The kernel hands an event on to new threads and children only if it
 * is bound to one processor, so each source has one for each processor and each first thread. */
#pragma once

#include "collector/outside/rings.h"
#include "collector/plan/plan.h"
#include "collector/protocol/ring.h"
#include "common/perf/transcriber.h"

struct probe_source {
    struct transcribed_event event; /* its period is that of the last record */
    uint64_t first_period;
    bool is_clock, is_ibs, misses_cores;
    uint64_t companion;
    /* An inherited event's period cannot be changed, and a fixed one can keep step with a loop. So
     * two events take turns for random times, and each resumes at a random point of the loop. */
    uint64_t second_period; /* 0 if one event does all */
    bool is_always_on;      /* it only reports mappings and threads */
};

struct probes {
    const struct rings *rings;
    struct probe_source sources[MAX_SOURCES + 1];
    uint32_t source_count, expected_threads;
    bool leaks_to_children; /* against -F off, which the kernel knows only since Linux 5.13 */
    bool is_second_turn;
    GHashTable *by_id;
    /* struct pollfd: one event of each first thread that may have a living heir */
    GArray *witnesses;
    GHashTable *reporters; /* by thread ID; NULL unless a thread may have been probed twice */
};

enum probes_start { START_AT_EXEC, START_PAUSED_AT_EXEC, START_AT_SWITCH };

/* What each ring should hold for the plan. */
uint64_t probes_ring_size(const struct plan *made);

bool probes_may_open(struct perf_event_attr attr);

/* Whether the clock may be sampled in the kernel too. */
bool probes_may_enter_kernel(void);

/* A clock of about that period that samples only the kernel, with its call chain and `copied` bytes
 * of the user stack. It starts at the exec, is inherited, and reports mappings and threads too. */
struct perf_event_attr probes_kernel_clock(uint64_t period, uint32_t copied, bool follows_children);

/* `rings` must outlive them. Zero needs no probes_init before probes_close. */
void probes_init(struct probes *probes, const struct options *asked, const struct plan *made,
                 const struct rings *rings, enum probes_start start);
void probes_close(struct probes *probes);

/* Tells them, before the first probes_attach, how many threads all its calls will meet. */
void probes_expect(struct probes *probes, guint thread_count);

/* About how many descriptors so many more threads would take. */
uint64_t probes_descriptors(const struct probes *probes, guint thread_count);

/* On every thread of the process. It may be called again, for another. */
bool probes_attach(struct probes *probes, pid_t pid, GError **error);

/* Whether all the threads that they were ever on have ended. */
bool probes_have_ended(const struct probes *probes);

void probes_switch(const struct probes *probes, bool is_sampling);

/* Hands over to each source's other event. Only while sampling. */
void probes_take_turns(struct probes *probes);

bool probes_wrote(const struct probes *probes, struct perf_record record);

/* The event that wrote the record; NULL if another probe reports the same. */
struct transcribed_event *probes_event_of(struct probes *probes, struct perf_record record);

/* What the source has counted while it was on, in all threads, ended ones too. */
struct counter_reading probes_total(const struct probes *probes, const struct probe_source *source);

/* Tells each event for how much of the time so far its metric has had a hardware counter. */
void probes_update_scales(struct probes *probes);
