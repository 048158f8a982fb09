/* Writes Python's facts to this process's stream. */
#pragma once

#include "common/python/places.h"

/* Before Python runs any code. Accepts repeats. */
void facts_begin(void);

/* For one sample. Records which file is the interpreter, once in each stream. */
struct fact_keeper facts_keeper_for(const struct interpreter *python);

void facts_after_fork(void);
