/* A file that a report or an export is written to, which changes only when all has gone well.
 *
 * Output for a regular file gathers in a file without a name, so a failure or any signal leaves the
 * old file and no litter. Saving renames the new file over the old one, with the same owner and
 * permissions. Where a rename cannot do that, as in a read-only folder, the bytes are copied into
 * the old file. Pipes, devices and the standard streams are written directly. */
#pragma once

#include "common/host/error.h"
#include "common/host/files.h"

#include <stdio.h>
#include <sys/stat.h>

typedef struct destination {
    FILE *out;
    char *path;   /* as the user gave it */
    char *target; /* the regular file, past any links; NULL if `out` is written directly */
    bool appends;
} destination;

/* "-" is standard output. It does not ask whether the file may be lost; see protection.h. */
struct destination *destination_open(const char *path, bool appends, GError **error);

/* Puts what was written into the file. Only destination_close may follow. */
bool destination_save(struct destination *file, GError **error);

/* Drops what has not been saved. Takes NULL. */
void destination_close(struct destination *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(destination, destination_close)

/* The absolute path, without links, that writing to `path` would reach, whether or not the file
 * exists. NULL, with errno set, if its folder does not. The caller frees it. */
char *destination_target(const char *path);
