/* What /proc tells of a process that we sample from outside. */
#pragma once

#include "common/host/error.h"
#include "common/perf/tasks.h"

#include <sys/types.h>

struct target_state {
    uint64_t birth;                  /* tells it from a later process with its ID */
    uint64_t user_time, system_time; /* nanoseconds, in steps of a tick */
    uint64_t cpu_time;               /* their sum, exactly */
    uint64_t children_user_time, children_system_time; /* of those that it has waited for */
    bool has_ended;
    bool is_reaped; /* its times are passing to its parent */
};

/* False if there is no such process. */
bool target_state(pid_t pid, struct target_state *state);

/* Of pid_t. */
GArray *target_threads(pid_t pid);

/* Of pid_t; empty too if the kernel does not tell. */
GArray *target_children(pid_t pid);

/* Of pid_t: each of `pids` and then its descendants, parents first. None is there twice, and our
 * own process is left out. */
GArray *target_descendants(const GArray *pids);

/* Our ID for the child that has `number` in its parent's PID namespace, or 0. */
pid_t target_child_known_as(pid_t parent, pid_t number);

/* One of its threads that still has its memory, which the first need not; or 0. */
pid_t target_living_thread(pid_t pid);

enum target_access { TARGET_OPEN, TARGET_ENDED, TARGET_DENIED, TARGET_FOREIGN };

/* Whether we can sample it. */
enum target_access target_access(pid_t pid);

/* Opens the perf map that the process has written so far, or returns -1. Later, nothing would tell
 * that map from one that an earlier process with the same ID has left. */
int target_open_map(pid_t pid);

/* Its arguments, each with its terminator, or NULL. */
GBytes *target_command(uint32_t pid);

/* One line of its maps. `path` keeps any " (deleted)". */
struct target_mapping {
    uint64_t start, end, offset, inode;
    bool is_executable;
    char *path;
};

/* Of struct target_mapping; empty if they cannot be read. */
GArray *target_mappings(pid_t pid);

/* One of those, as a region. */
struct region target_region(pid_t pid, const GArray *mappings, guint index,
                            struct mapped_files *files);

/* Tells `tasks` of all that the process already has, and begins its stream. */
void target_describe(pid_t pid, struct tasks *tasks);
