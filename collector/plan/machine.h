/* What this machine and its kernel can sample. Tests describe other machines with the same struct.
 */
#pragma once

#include "collector/plan/trial.h"

#include <limits.h>

enum { MAX_CORE_TYPES = 4, PMU_TYPE_SHIFT = 32 /* where a generic config names a core type */ };

enum vendor { VENDOR_OTHER, VENDOR_INTEL, VENDOR_AMD };

/* One kind of core, and the PMU that holds its counters. */
struct core_type {
    char pmu[NAME_MAX + 1];
    uint32_t type;
    cpu_set_t cpus; /* empty if it has them all */
};

struct machine {
    __typeof__(trial_open) *try_source;
    __typeof__(trial_exercise) *exercise;
    __typeof__(trial_fit) *fit;
    char pmu_folder[PATH_MAX];
    enum vendor vendor;
    bool traps_after_data;  /* a watchpoint fires once the access is done */
    bool has_safe_timer;    /* CPU timers fire on the way out of the kernel, so cut no call short */
    cpu_set_t allowed_cpus; /* for the program, as it starts */
    uint32_t core_type_count; /* several on a hybrid CPU */
    struct core_type core_types[MAX_CORE_TYPES];
};

/* `root` is the folder that holds proc and sys: "/" for this machine. */
struct machine machine_describe(const char *root);

static inline bool machine_is_hybrid(const struct machine *machine)
{
    return machine->core_type_count > 1;
}

/* Where the events of that core type count, or NULL for anywhere. */
static inline const cpu_set_t *machine_cpus_of(const struct machine *machine, uint32_t core_type)
{
    return machine_is_hybrid(machine) ? &machine->core_types[core_type].cpus : NULL;
}

/* Opens the event on this thread, and closes it. Returns 0 or an error number. */
static inline int machine_try(const struct machine *machine, const struct perf_event_attr *attr)
{
    return machine->try_source(&(struct source_settings){.attr = *attr});
}

/* The caller frees each of these. */

char *machine_cpu_name(void);

/* A line of /proc/cpuinfo, or NULL. */
char *machine_cpu_fact(const char *key);

/* Why opening an event of that perf type failed, and what would help. */
char *machine_explain(const struct machine *machine, uint32_t type, int error);

/* Tries the event, and explains a failure. NULL if it opens. */
char *machine_obstacle(const struct machine *machine, struct perf_event_attr attr);

/* The user-mode clock, which any kernel that allows perf events has. */
struct perf_event_attr machine_clock_event(uint64_t period);
