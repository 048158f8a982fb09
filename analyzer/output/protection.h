/* Decides whether an output may go to a path. It may not if that would spoil a recording, a
 * program, a source of sampled code or a script, under any of its names. The usual cause is a
 * forgotten word, as in "analyzer -export html perf.data". */
#pragma once

#include "analyzer/load/catalog.h"

#include <sys/stat.h>

struct inputs {
    const struct catalog *catalog; /* NULL before there is one */
    const GArray *scripts;         /* a struct stat of each; or NULL */
};

/* `command` is what stands before the file's name, such as "-export html". This reads no samples,
 * so it suits the moment before the work. */
bool protection_check(struct inputs inputs, const char *command, const char *path, GError **error);

/* The same, and for a file that exists it looks through all the sources of sampled code. That may
 * read the samples again, so it suits the moment before the file is replaced. */
bool protection_check_fully(struct inputs inputs, const char *command, const char *path,
                            GError **error);
