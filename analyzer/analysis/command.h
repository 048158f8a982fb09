/* The forms of reports and settings. cli/commands.c lists them. */
#pragma once

#include "analyzer/analysis/printing.h"

/* One that can be made of any experiments, one that may refuse, and one with an argument. */
typedef void plain_report(const struct analysis *analysis);
typedef bool checked_report(const struct analysis *analysis, GError **error);
typedef bool report_with_argument(const struct analysis *analysis, const char *argument,
                                  GError **error);

/* `argument` is NULL if it takes none. */
typedef bool setter(struct analysis *analysis, const char *argument, GError **error);
typedef bool command_of_two(struct analysis *analysis, const char *first, const char *second,
                            GError **error);

/* The index of `word` among the choices, in any letter case; or -1. */
int choose(const char *command, const char *word, const char *const choices[], GError **error);
