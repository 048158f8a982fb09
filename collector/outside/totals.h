/* Accounts for what the events counted and no sample explains: time in a kernel that we may not
 * sample, lost samples, and what each thread did after its last one. */
#pragma once

#include "collector/outside/probes.h"
#include "collector/outside/stolen_time.h"

/* Makes its user and system time add up to `cpu_time`, in the ratio that they have. */
void totals_rescale(struct run_summary *summary, uint64_t cpu_time);

/* The rest goes into `summary` where the analyzer will find it there, and else into tallies of
 * `first`, the first thread. `span` is what the machine's times gained meanwhile. */
void totals_settle(const struct probes *probes, const struct options *asked, bool had_children,
                   struct machine_time span, struct thread_builder *first,
                   struct run_summary *summary);

/* The same for probes that were on only a part of the run, whose summary therefore stands. */
void totals_settle_part(const struct probes *probes, const struct options *asked,
                        struct machine_time span, struct thread_builder *last);
