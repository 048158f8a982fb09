/* Makes an experiment appear whole or not at all: it is built in a hidden folder beside its name,
 * and then renamed, which is atomic on NFS too. */
#pragma once

#include "common/host/error.h"

/* Its owner's alone, since it holds arguments and copies of files that may be private. */
enum { EXPERIMENT_MODE = 0700 };

/* A copy of the name without trailing slashes. The caller frees it. */
char *experiment_name_trimmed(const char *name);

/* Fails unless the name ends in .er. */
bool experiment_name_check(const char *name, GError **error);

/* Makes the folders that every experiment has. False, with errno set, if one exists. */
bool experiment_make_folders(const char *path);

/* The hidden folder, with those in it; or NULL, with errno set. The caller frees it. */
char *staging_begin(const char *name);

/* False, with errno set, and to EEXIST if the name is taken. The hidden folder is gone either way.
 */
bool staging_publish(const char *staged, const char *name);

/* Follows no links. A failure is a warning, unless there is nothing to remove. */
void remove_tree(const char *path);
