/* Tells which file a mapping has, and sees that collect gets those which it cannot open by their
 * paths: deleted ones, ones in memory, and those of another root or mount namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* Call before a dlopen of `path`, since the program may delete the file right after. */
void loaded_files_expect(const char *path);

/* For the file with that inode which was mapped from `path`. False if it cannot be had. */
bool loaded_files_status(const char *path, uint64_t inode, struct stat *status);

/* Call when new files have been found. */
void loaded_files_announce(void);
