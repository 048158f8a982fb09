/* Runs the analyzer of this installation on an experiment, once the program has ended. */
#pragma once

#include <stdbool.h>

/* Waits for it. False if it could not be started, or failed. */
bool analyzer_run(const char *command, const char *experiment);
