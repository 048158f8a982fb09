/* How the reports on communication divide a program into nodes. Zero is the default. */
#pragma once

#include "analyzer/analysis/printing.h"

enum comm_grouping {
    GROUP_AS_RECORDED,
    GROUP_FUNCTIONS,
    GROUP_OBJECTS,
    GROUP_TASKS,
    GROUP_LINES,
    GROUP_THREADS,
    GROUPINGS
};

/* As -comm_by takes them; ends with NULL. */
extern const char *const comm_grouping_names[GROUPINGS + 1];

struct comm_settings {
    enum comm_grouping grouping;
    const char *wrappers; /* a valid regular expression for the program's own allocators, or NULL */
};

extern const struct feature communication_feature;

static inline struct comm_settings *comm_settings_of(const struct analysis *analysis)
{
    return analysis_settings_of(analysis, &communication_feature);
}
