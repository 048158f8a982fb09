/* The JSON files of an experiment: the manifest, written once before the program starts, and a
 * summary of each run, written when its program has ended. */
#pragma once

#include "common/format/format.h"
#include "common/host/error.h"

#include <jansson.h>

/* Only a merged experiment has this version, since a reader of version 1 would find no samples. */
enum { MERGED_FORMAT_VERSION = 2 };

/* Which instructions could have caused an event. */
enum cause { CAUSE_OTHER, CAUSE_TIME /* cycles too */, CAUSE_MEMORY, CAUSE_STORE, CAUSE_BRANCH };

/* What a sample's event PC is. */
enum precision {
    PRECISION_SKID,  /* somewhat after the event */
    PRECISION_NEXT,  /* the next instruction executed, unless the sample has SAMPLE_EXACT_PC */
    PRECISION_EXACT, /* the instruction itself */
};

struct recorded_metric {
    char *name;
    bool is_time; /* in nanoseconds; otherwise in events */
    enum cause cause;
    enum precision precision;
    uint64_t period;  /* 0 if automatic */
    bool is_hardware; /* a counter of the CPU's that collect sampled */
};

/* Owns all its members. Samples name a metric by its index here. */
struct manifest {
    GStrv command;
    struct recorded_metric metrics[MAX_METRICS];
    uint32_t metric_count;
    GStrv warnings;        /* repeated in every report */
    char *architecture;    /* as uname gives it */
    bool follows_children; /* so the kernel's totals for a run are comparable with its streams */
    bool has_window;       /* -t or -y: only part of the run was to be recorded */
    bool is_exact;         /* every event was counted, so its records are sums and not samples */
    json_t *details;       /* an object of strings, numbers and lists of strings, for people */
    json_t *merged;        /* an object in a merged experiment, and else NULL */
};

void manifest_clear(struct manifest *manifest);
bool manifest_write(const struct manifest *manifest, const char *experiment, GError **error);

/* The index of the metric of that name, or MAX_METRICS. */
uint32_t manifest_metric(const struct manifest *manifest, const char *name);

/* NULL unless it has that detail as a string. */
static inline const char *manifest_text(const struct manifest *manifest, const char *key)
{
    return json_string_value(json_object_get(manifest->details, key));
}

/* Among the details, if CPU time was sampled at the kernel's ticks only. */
#define TIMER_ALONE_DETAIL "timer_alone"

/* Whether it describes what was a perf.data file. */
static inline bool manifest_is_perfs(const struct manifest *manifest)
{
    return json_object_get(manifest->details, "perf_events");
}

json_t *manifest_to_json(const struct manifest *manifest);

/* False if it lacks what every manifest has. */
bool manifest_from_json(const json_t *json, struct manifest *manifest);

/* Fails for a folder that is no experiment, or one of a newer format. */
bool manifest_read(const char *experiment, struct manifest *manifest, GError **error);

/* Whether the folder's manifest names our format, in any version. */
bool is_experiment(const char *folder);

/* Where a run's file with that suffix, such as ".json", belongs. The caller frees it. */
char *run_file_path(const char *experiment, const char *run_name, const char *suffix);

/* Of the runs that have a file with that suffix. */
GPtrArray *run_names(const char *experiment, const char *suffix);

/* The exit status of a program that collect did not start. */
enum { STATUS_UNKNOWN = -1 };

/* Calls of read or of write, with their vectored and positioned forms. */
struct transfers {
    uint64_t calls, bytes;
};

struct run_summary {
    int exit_status, fatal_signal; /* the signal is 0 if the program exited */
    uint64_t elapsed;              /* nanoseconds */
    /* The kernel's totals for the program and the children that it waited for. */
    uint64_t user_time, system_time, minor_faults, major_faults;
    struct transfers reads, writes; /* zero if they are not known */
    /* From outside: what the clock's samples weigh together, if that is more than those times. */
    uint64_t inflated_time;
    uint64_t lost_samples;
    uint64_t samples;           /* stored only by ranks */
    uint64_t notes[NOTE_KINDS]; /* 0, or an error number plus one */
};

/* A clock sample's weight, less its share of the time that a hypervisor stole. */
static inline uint64_t run_summary_without_stolen(const struct run_summary *summary,
                                                  uint64_t weight)
{
    const uint64_t cpu_time = summary->user_time + summary->system_time;
    return summary->inflated_time > cpu_time
               ? (uint64_t)((unsigned __int128)weight * cpu_time / summary->inflated_time)
               : weight;
}

bool run_summary_write(const struct run_summary *summary, const char *experiment,
                       const char *run_name, GError **error);

/* False if the run is still going, collect was killed, or the file is damaged. */
bool run_summary_read(const char *experiment, const char *run_name, struct run_summary *summary);

/* What a collect that was one of several ranks says of itself, before its program starts. */
struct run_rank {
    uint32_t number, count;
    char *launch; /* the same in all the ranks that were started together */
    char *host;
    GStrv warnings; /* as in the manifest, which has only one rank's */
};

bool run_rank_write(const struct run_rank *rank, const char *experiment, const char *run_name,
                    GError **error);

/* False if the run was no rank, or the file is damaged. */
bool run_rank_read(const char *experiment, const char *run_name, struct run_rank *rank);
void run_rank_clear(struct run_rank *rank);
