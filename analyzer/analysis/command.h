/* The form of a report or a setting. cli/commands.c lists them. */
#pragma once

#include "analyzer/analysis/analysis.h"

/* `argument` is NULL if it takes none. */
typedef bool command_function(struct analysis *analysis, const char *argument, GError **error);
typedef bool command_function_of_two(struct analysis *analysis, const char *first,
                                     const char *second, GError **error);

/* The index of `word` among the choices, in any letter case; or -1. */
int choose(const char *command, const char *word, const char *const choices[], GError **error);
