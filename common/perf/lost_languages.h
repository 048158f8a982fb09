/* Says which frames are missing from a Python, node or Java process that is sampled from outside.
 */
#pragma once

#include "common/perf/tasks.h"

/* The language whose runtime has a file of that name, or LANGUAGE_NONE. */
enum language language_of_file(const char *path);

/* Adds the notes to the process's stream, which has begun. */
void note_lost_languages(struct task_process *process);
