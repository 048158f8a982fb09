/* Intercepts exec and posix_spawn, to carry the recording into the new image. libc's variants call
 * each other directly, so each needs its own interposer. All of this may run after vfork. */
#pragma once

#include <spawn.h>

/* posix_spawn as the program gets it. */
__typeof__(posix_spawn) exec_spawn;
