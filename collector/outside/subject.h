/* A process that is sampled from outside, with all its descendants. */
#pragma once

#include "collector/outside/probes.h"

struct subject {
    pid_t pid, parent;
    uint32_t process; /* its number in the run, if it has one from before its exec */
    bool awaits_exec, is_sampling, had_children, has_ended;
    struct record_task last_seen;
    GArray *family; /* of pid_t: those that ran already when it was probed; or NULL */
    struct probes probes;
    uint32_t repeats_left; /* of the last switch */
    uint64_t repeat_time;
    uint64_t first_scaling, next_scaling;
};

/* NULL on failure. `rings` must outlive it. */
struct subject *subject_open(const struct options *asked, const struct plan *made,
                             const struct rings *rings, pid_t pid, enum probes_start start,
                             GError **error);
void subject_free(void *subject);

void subject_switch(struct subject *subject, bool is_sampling, uint64_t now);

/* Call in each round, with whether it should be sampling. */
void subject_follow_window(struct subject *subject, bool is_due, uint64_t now);

/* Call in each round while events take turns on the counters. */
void subject_follow_multiplexing(struct subject *subject, uint64_t now);
