/* Carries the recording into a program that is about to start. The runtime is preloaded into it
 * where that works. Otherwise collect samples it from outside, or else it is listed as unprofiled.
 */
#pragma once

#include <spawn.h>
#include <stdbool.h>

struct child_launch {
    enum { BY_EXECVE, BY_EXECVPE, BY_FEXECVE, BY_EXECVEAT, BY_SPAWN, BY_SPAWNP } way;
    const char *name;
    char *const *arguments;
    int fd, flags;
    __typeof__(posix_spawn) *spawn;
    pid_t *child;
    bool gives_pidfd; /* in `child` */
    const posix_spawn_file_actions_t *file_actions;
    const posix_spawnattr_t *attributes;
};

/* Returns what libc's function does. Safe after vfork. */
int launch_run(const struct child_launch *launch, char *const environment[]);
