/* What kind of memory a lock is in. The stream then has the mapping that names a global one. */
#pragma once

#include "common/format/format.h"

enum data_place lock_place(const void *lock);

/* For a forked child, whose stream lacks the mappings. */
void lock_places_forget(void);
