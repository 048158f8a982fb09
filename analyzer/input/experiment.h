/* An experiment directory, opened: its manifest and the index of each stream. Samples stay on disk.
 */
#pragma once

#include "common/store/manifest.h"
#include "common/store/stream_index.h"

/* One invocation of collect. */
struct run {
    char *name;
    const struct manifest *manifest; /* that it was recorded under */
    struct run_rank rank;            /* its count is 0 if it was no rank */
    uint64_t start_time;             /* of its first process, on its host's monotonic clock */
    uint64_t last_heartbeat;         /* on that clock; 0 unless waits were recorded */
    bool has_summary;
    struct run_summary summary;
};

/* What kind of recording it is matters only through these. */
struct abilities {
    /* Each with its time, data address, subject and branches, and the side blocks. A merge has only
     * their sums. */
    bool has_single_samples;
    bool has_times;   /* exact counts are sums over no stated time */
    bool has_archive; /* a perf.data file is no folder of ours */
};

struct experiment {
    char *path;
    struct manifest manifest;
    struct abilities abilities;
    GPtrArray *streams;    /* struct stream_index, by run and then in order of starting */
    GPtrArray *runs;       /* struct run, by rank; or if merged, in the order that they were */
    GPtrArray *unreadable; /* why, for each stream that could not be read, or that there is none */
    GPtrArray *parts;      /* the struct manifest of those that were merged; or else just its own */
    GArray *tree;          /* struct shared_node; NULL unless it is merged */
    GHashTable *run_by_name;
    int memory; /* the file that holds the streams of a perf.data file; else -1 */
};

struct experiment *experiment_open(const char *path, GError **error);
void experiment_close(struct experiment *experiment);

/* For one that is no folder. The first takes over the manifest, and the last the stream. */
struct experiment *experiment_new(const char *path, struct manifest *manifest);
struct run *experiment_add_run(struct experiment *experiment, const char *name);
void experiment_add_stream(struct experiment *experiment, struct stream_index *stream);

struct run *experiment_run(const struct experiment *experiment, const char *name);

/* The most recently recorded test.N.er in the working directory, else its perf.data, or NULL. The
 * caller frees it. */
char *experiment_find_newest(void);

/* Each fails unless all have that ability. `command` needs what only samples have: `lost`. */
bool require_single_samples(const GPtrArray *experiments, const char *command, const char *lost,
                            GError **error);
bool require_times(const GPtrArray *experiments, const char *command, GError **error);
