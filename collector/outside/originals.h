/* Finds the very files that a process has mapped. It may see other mounts than we do, and they may
 * have been deleted or replaced since. */
#pragma once

#include "collector/record/archivist.h"
#include "common/perf/mapped_file.h"

/* Returns a descriptor or -1. The file goes to the archivist too, unless that is NULL. `recorded`
 * is NULL if no experiment will name the file. */
int originals_open(const struct mapped_file *file, pid_t pid, const struct live_run *recorded,
                   struct archivist *archivist);

/* Has the archivist keep every file that the process may run code from. */
void originals_keep_all(pid_t pid, struct archivist *archivist);

/* Makes files that have been rewritten in place count as new ones when they are next mapped.
 * `outdated` keeps the old ones for the processes that have them; give it back at the end. */
void originals_retire(struct mapped_files *files, GPtrArray *outdated);
void originals_give_back(struct mapped_files *files, GPtrArray *outdated);

/* Frees the files, the outdated too, that are not in the set `used`. */
void originals_close_unless(struct mapped_files *files, GPtrArray *outdated, GHashTable *used);

/* Lets this thread read zeros, and not die, where a file that it has mapped is cut short. */
void originals_survive_truncation(void);
