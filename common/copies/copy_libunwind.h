/* Steps by libunwind in remote mode, as a second reader of unwind tables. Not for signal handlers.
 */
#pragma once

#include "common/unwind/registers.h"
#include "common/unwind/target.h"

/* False too where libunwind finds no tables: its guesses are no better than ours. */
table_stepper libunwind_step;
