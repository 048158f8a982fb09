/* The options that refine --comm. */
#pragma once

#include "collector/plan/options.h"

/* Lets --comm-tasks imply --comm=tasks, and refuses what cannot be meant. */
bool comm_options_settle(struct options *parsed, GError **error);
