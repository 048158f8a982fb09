/* The call tree by function, unfolded from the shared tree a node at a time. A report that shows
 * only the heavy branches never pays for the others. */
#pragma once

#include "analyzer/load/profile.h"
#include "analyzer/view/view.h"

enum direction { FROM_THE_ROOT, FROM_THE_LEAVES };

/* A sequence of functions that stacks start with; or, from the leaves, end with, in reverse. Its
 * exclusive values are those of the stacks that have no more. */
struct path {
    const struct function *function; /* the last of them */
    GArray *members;                 /* the places in the shared tree that it stands for */
    uint32_t recursions;             /* the most calls to itself in a row that were folded in */
    uint64_t values[];               /* exclusive columns, then inclusive ones */
};

struct paths;

/* The profile and the view must outlive the result. */
struct paths *paths_new(const struct profile *profile, const struct view *view,
                        enum direction direction);
void paths_free(struct paths *paths);

/* From the root only: makes a function's calls to itself part of its own path, so that no path has
 * a function twice in a row. */
void paths_fold_recursion(struct paths *paths);

/* The caller frees each path. Its exclusive values and `recursions` are right only once it has been
 * unfolded. */
struct path *paths_root(const struct paths *paths);
void path_free(struct path *path);

/* Appends the paths that are one function longer to `children`, in no particular order. */
void paths_unfold(struct paths *paths, struct path *path, GPtrArray *children);
