/* A process that is sampled from outside, or the list of -P, with all their descendants. */
#pragma once

#include "collector/outside/family.h"

struct subject {
    pid_t pid, parent; /* of the first process */
    uint32_t process;  /* its number in the run, if it has one from before its exec */
    bool awaits_exec, is_sampling, had_children, has_ended;
    struct record_task last_seen;
    struct family *family; /* NULL if it was probed before its exec */
    struct probes probes;
    uint32_t repeats_left; /* of the last switch */
    uint64_t repeat_time;
    uint64_t first_scaling, next_scaling;
};

/* Each gives NULL on failure, and `rings` must outlive its result. The first is for a process that
 * is about to exec. The second is for pid_t that are running, and samples once it is switched on.
 */
struct subject *subject_open(const struct options *asked, const struct plan *made,
                             const struct rings *rings, pid_t pid, enum probes_start start,
                             GError **error);
struct subject *subject_open_running(const struct options *asked, const struct plan *made,
                                     const struct rings *rings, const GArray *pids, GError **error);
void subject_free(void *subject);

void subject_switch(struct subject *subject, bool is_sampling, uint64_t now);

/* Call in each round, with whether it should be sampling. */
void subject_follow_window(struct subject *subject, bool is_due, uint64_t now);

/* Call in each round while events take turns on the counters. */
void subject_follow_multiplexing(struct subject *subject, uint64_t now);
