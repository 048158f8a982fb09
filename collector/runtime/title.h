/* Records the title that a process writes over its arguments, such as "postgres: checkpointer".
 * It does that with plain stores, so we look from time to time. */
#pragma once

#include <stdint.h>

/* `argument` is the first one, where the program has it, and `copy` is what it was at the start. */
void title_init(const char *argument, const char *copy);

/* Call for each new stream. */
void title_begin(uint64_t now);

/* The first of these looks most often while the process is young. */
void title_look_if_due(uint64_t now);
void title_look(uint64_t now);
