/* The rules by which Linux 6.12 hands out each CPU family's counters, for the events that the tests
 * use. Comments name the kernel's functions, under arch/x86/events unless they say otherwise. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum maker { INTEL, AMD, ARM };

/* How a core gives out Intel's precise sampling. */
enum design { NO_PEBS, SKYLAKE, ICE_LAKE, GOLDEN_COVE, GRACEMONT };

enum fault {
    NO_FAULT,
    FAULT_DEAD,     /* events open, and count nothing */
    FAULT_MUTE,     /* they count, and never interrupt */
    FAULT_TAKEN,    /* they never get a counter */
    FAULT_STUCK,    /* a change of period is accepted, and ignored */
    FAULT_MISCOUNT, /* an event that samples counts something else than one that does not */
    FAULT_NO_PEBS,  /* a precise event counts, and writes no record */
    FAULTS
};
extern const char *const fault_names[FAULTS];

struct core {
    const char *pmu;
    uint32_t type, general_counters;
    enum design design;
};

struct family {
    const char *name, *libpfm_name;
    enum maker maker;
    struct core cores[2];
    enum { NO_BRANCHES, ANY_BRANCHES, ONLY_WITH_TAKEN_BRANCHES } branches;
    enum { NO_IBS, UNFILTERED_IBS, FILTERED_IBS } ibs;
    bool knows_no_core_types; /* in a generic event, as on Arm before Linux 6.6 */
    enum fault fault;
    int cpus[2]; /* of a hybrid's two cores */
};

/* Ends the program if there is none. */
struct family family_named(const char *name);

static inline bool family_is_hybrid(const struct family *family)
{
    return family->cores[1].pmu;
}

/* Writes its part of proc and sys under `root`. */
void family_write_files(const struct family *family, const char *root);

/* What an open event is. */
struct admitted {
    uint64_t code, counters; /* a bit for each that it can use */
    uint64_t least_period, period_step;
    uint32_t core;
    bool is_frequent; /* as cycles are; or else rare, as misses are */
    bool is_mute;     /* it never writes a record */
    bool is_flagged;  /* its records say that they are exact */
    bool is_truly_precise;
};

bool is_pmu_event(const struct perf_event_attr *attr);

/* As perf_event_open, with the attributes of the group's leader or NULL. Returns 0 or an error
 * number. */
int family_open(const struct family *family, const struct perf_event_attr *attr,
                const struct perf_event_attr *leader, int cpu, struct admitted *event);

bool admitted_takes_period(const struct admitted *event, uint64_t period);

/* Whether each can have a counter of its own beside the NMI watchdog's. All are of one core. */
bool family_fits(const struct family *family, const struct admitted *events, uint32_t count);
