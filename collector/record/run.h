/* One run of a program into an experiment: its name, and the control page that it shares with us.
 */
#pragma once

#include "collector/plan/plan.h"
#include "collector/record/launch.h"

typedef struct live_run {
    /* The caller sets these before run_create, and they must outlive it. */
    const struct options *asked;
    const struct plan *plan;
    struct launch *launch;    /* NULL unless we are a rank */
    const char *runtime_path; /* what records inside the process: the runtime, the tool, or NULL */

    char *experiment_path; /* for this process alone; it stays good if the experiment is renamed */
    char *name, *control_path;
    uint64_t secret[2];
    struct control *control;
    GAsyncQueue *own_notices; /* struct notice, of threads that we sample from outside */
    int folder_fd, control_fd;
    struct kernel_log *kernel_log; /* the caller's; NULL unless the kernel's frames are recorded */
} run;

/* -t counts from this call. Call run_clear whatever the result. */
bool run_create(struct live_run *created, const char *experiment_path, GError **error);
void run_clear(struct live_run *created);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(run, run_clear)

/* Our own environment, with the runtime added. One g_free releases it. */
char **run_environment(const struct live_run *created);

/* Streams are numbered from 1. The caller frees the path. */
char *run_stream_path(const struct live_run *created, uint32_t number);

/* The experiment's absolute path by now, or NULL if it has been removed. The caller frees it. */
char *run_find_experiment(const struct live_run *created);
