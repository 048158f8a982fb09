/* An experiment directory, opened: its manifest and the index of each stream. Samples stay on disk.
 */
#pragma once

#include "common/manifest.h"
#include "common/stream_index.h"

/* One invocation of collect. */
struct run {
    char *name;
    uint64_t start_time; /* of its first process, on its host's monotonic clock */
    bool has_summary;
    struct run_summary summary;
};

struct experiment {
    char *path;
    struct manifest manifest;
    GPtrArray *streams;    /* struct stream_index, by run and then in order of starting */
    GPtrArray *runs;       /* struct run */
    GPtrArray *unreadable; /* why, for each stream that could not be read */
};

struct experiment *experiment_open(const char *path, GError **error);
void experiment_close(struct experiment *experiment);

struct run *experiment_run(const struct experiment *experiment, const char *name);

/* The most recently recorded test.N.er in the working directory, or NULL. The caller frees it. */
char *experiment_find_newest(void);
