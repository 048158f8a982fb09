/* Reads the file actions of a posix_spawn, which libc gives no way to list. */
#pragma once

#include "common/base/chars.h"

#include <spawn.h>

/* Adds the folder that they leave the child in, with a slash; nothing if it is ours. False if that
 * cannot be told. `actions` may be NULL. */
bool spawn_actions_add_folder(const posix_spawn_file_actions_t *actions, struct chars *folder);
