/* What the ranks of one launch share, each under a collect of its own and perhaps on its own host.
 *
 * They agree through the experiment's .launch folder alone, by operations that NFS makes atomic:
 * exclusive creation, rename and rmdir. There are no locks, and no rank depends on another's
 * progress. Where a function accepts NULL, that stands for a collect that is no rank. */
#pragma once

#include "collector/protocol/rank.h"
#include "common/host/error.h"

#define LAUNCH_FOLDER ".launch"

typedef struct launch {
    struct rank rank;
    char *id;     /* the same in all its ranks, and as far as the launcher tells, in no others */
    char *folder; /* the experiment's LAUNCH_FOLDER, once this rank has entered it */
} launch;

/* NULL unless this process is one of several ranks. */
struct launch *launch_find(void);
void launch_free(struct launch *joined);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(launch, launch_free)

/* Marks are empty files in an experiment's LAUNCH_FOLDER. Of all who set one, one gets true; the
 * others get EEXIST. */
bool launch_set_mark(const char *experiment, const char *kind, const char *name);
bool launch_has_mark(const char *experiment, const char *kind, const char *name);

/* Counts this rank as running in the experiment. False, with errno set, if it cannot write there.
 */
bool launch_enter(struct launch *joined, const char *experiment_path);

/* Whether this rank is the one to do what `name` stands for. Accepts NULL. */
bool launch_claim(const struct launch *joined, const char *name);

/* Prints the warning unless another rank has. Accepts NULL. */
void launch_warn(const struct launch *joined, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* True for the last rank to end, which is to close the experiment. If some have not started, it
 * first gives them a moment; one that comes later still closes the experiment again. */
bool launch_leave(const struct launch *joined, const char *experiment_path);

/* Whether every rank has ended there. */
bool launch_is_over(const struct launch *joined, const char *experiment);
