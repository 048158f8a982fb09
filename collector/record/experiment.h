/* Makes the experiment's folder. Until it is kept, everything done here can be undone. */
#pragma once

#include "common/host/error.h"

typedef struct experiment_folder {
    char *name;     /* as the user would type it */
    char *path;     /* absolute; NULL until the folder exists */
    char *replaced; /* where the experiment that had this name waits to be removed, or NULL */
    bool must_spare_replaced; /* since it has files of the user's left */
    bool is_kept;
} experiment;

/* `name` may be NULL, for the first free test.N.er. Call experiment_clear whatever the result. */
bool experiment_create(const char *name, bool may_replace, struct experiment_folder *made,
                       GError **error);

/* Whether the name is a proper one, and is free or that of an experiment that may be replaced. */
bool experiment_may_take(const char *name, bool may_replace, GError **error);

/* Fails with the cause that errno has. */
bool experiment_cannot_create(const char *name, GError **error);

/* The program has started: removes the experiment that this one replaces. */
void experiment_keep(struct experiment_folder *made);

/* Takes note that it is at `path` by now. */
void experiment_follow(struct experiment_folder *made, const char *path);

/* Unless it was kept, removes the experiment and puts back the one that it replaced. */
void experiment_clear(struct experiment_folder *made);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(experiment, experiment_clear)
