/* Accounts for what the events counted and no sample explains: time in a kernel that we may not
 * sample, lost samples, and what each thread did after its last one. */
#pragma once

#include "collector/outside/probes.h"
#include "collector/outside/stolen_time.h"

/* Makes its user and system time add up to `cpu_time`, in the ratio that they have. */
void totals_rescale(struct run_summary *summary, uint64_t cpu_time);

/* Whether some of the run may not have been recorded. */
bool totals_have_window(const struct options *asked);

/* How the processes in the kernel's total compare with those that were probed. */
enum coverage {
    COVERS_ALL,
    COVERS_SOME_CHILDREN, /* it lacks those that nobody waited for */
    COVERS_OTHERS,        /* it has some that could not be probed */
};

/* The rest goes into `summary` where the analyzer will find it there, and else into tallies of
 * `first`, the first thread. `span` is what the machine's times gained meanwhile. */
void totals_settle(const struct probes *probes, const struct options *asked, enum coverage coverage,
                   struct machine_time span, struct thread_builder *first,
                   struct run_summary *summary);

/* The same for probes that were on only a part of the run, whose summary therefore stands. */
void totals_settle_part(const struct probes *probes, const struct options *asked,
                        struct machine_time span, struct thread_builder *last);
