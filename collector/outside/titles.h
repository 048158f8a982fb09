/* Tells a process's program from its title: the text that a server writes over its arguments, such
 * as "postgres: checkpointer". The kernel reports no such change, so we look from time to time. */
#pragma once

#include "common/perf/tasks.h"

/* As target_command, but with the executable in place of a title. */
GBytes *titles_plain_command(uint32_t pid);

/* Records the process's title if that has changed. Its stream must have begun. */
void titles_look(struct task_process *process, uint64_t now);

/* Call in each round. It looks at a few processes, and most often at the young. */
void titles_follow(struct tasks *tasks, uint64_t now);

void titles_look_at_all(struct tasks *tasks, uint64_t now);
