/* One run of a program into an experiment: its name, and the control page that it shares with us.
 */
#pragma once

#include "collector/cli/plan.h"

typedef struct run {
    const char *experiment_path;
    char *name, *control_path;
    struct control *control;
} run;

/* -t counts from this call. Call run_clear whatever the result. */
bool run_create(const struct options *asked, const struct plan *made, const char *experiment_path,
                const char *runtime_path, struct run *created, GError **error);
void run_clear(struct run *created);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(run, run_clear)

/* Our own environment, with the runtime added. One g_free releases it. */
char **run_environment(const struct run *created);

/* Streams are numbered from 1. The caller frees the path. */
char *run_stream_path(const struct run *created, uint32_t number);
