/* Decides which perf events each thread opens, and which metrics they feed, by trying them here. */
#pragma once

#include "collector/plan/machine.h"
#include "collector/plan/options.h"
#include "collector/protocol/control.h"
#include "common/store/manifest.h"

/* While nothing changes, the watcher of blocked threads lengthens its interval up to this. */
enum { LONGEST_QUIET_SLOT_MS = 10 };

typedef struct plan {
    uint64_t clock_period;  /* nanoseconds, or 0 */
    uint64_t wall_interval; /* the same, between looks at blocked threads */
    uint32_t wall_metric;
    bool has_timer;
    bool is_multiplexed; /* the hardware events must take turns on the counters */
    uint32_t metric_count, source_count;
    struct recorded_metric metrics[MAX_METRICS];
    struct source_settings sources[MAX_SOURCES];
    struct wrapper_settings wrappers;
    GPtrArray *warnings; /* where the user gets less than was asked */
} plan;

/* `program` is the file in which to look for watched variables. Call plan_clear whatever the
 * result. */
bool plan_make(const struct options *asked, const struct machine *machine, const char *program,
               struct plan *made, GError **error);
void plan_clear(struct plan *made);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(plan, plan_clear)

bool plan_has_hardware(const struct plan *made);

/* Why that event cannot be sampled here, or NULL if it can. The caller frees it. */
char *plan_obstacle(const struct machine *machine, const char *event_name);

/* The same for watchpoints in general. */
char *plan_watch_obstacle(const struct machine *machine);
