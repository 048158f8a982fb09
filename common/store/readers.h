/* The users whose rights limit which source files an experiment's archive takes.
 *
 * A program names its own sources, in its debug information or in its memory, and the archive may
 * be filled by root. So collect lists each process that may read less than collect does, and a
 * source is copied only if all of them could read it. The list is part of the archive, so it also
 * binds a later -archive. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* A process with another root or other mounts, for which no path of ours is known to exist. */
#define READER_ELSEWHERE ((uid_t)-1)

/* False if it cannot be written. */
bool readers_add(const char *experiment, uid_t user);

/* Whether each could open the file that `path` has led to, and that has `status`. Groups and access
 * lists are not recorded, so where the answer depends on them it is no. */
bool readers_may_read(const char *experiment, const char *path, const struct stat *status);
