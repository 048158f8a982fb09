/* One run of a program into an experiment: its name, and the control page that it shares with us.
 */
#pragma once

#include "collector/plan/plan.h"

typedef struct live_run {
    char *experiment_path; /* for this process alone; it stays good if the experiment is renamed */
    char *name, *control_path;
    const struct plan *plan;
    const char *runtime_path;
    uint64_t secret[2];
    struct control *control;
    int folder_fd, control_fd;
} run;

/* -t counts from this call. Call run_clear whatever the result. */
bool run_create(const struct options *asked, const struct plan *made, const char *experiment_path,
                const char *runtime_path, struct live_run *created, GError **error);
void run_clear(struct live_run *created);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(run, run_clear)

/* Our own environment, with the runtime added. One g_free releases it. */
char **run_environment(const struct live_run *created);

/* Streams are numbered from 1. The caller frees the path. */
char *run_stream_path(const struct live_run *created, uint32_t number);

/* The experiment's absolute path by now, or NULL if it has been removed. The caller frees it. */
char *run_find_experiment(const struct live_run *created);
