/* The common causes of slowness that the samples prove, each with the user's line.
 *
 * A finding states what was measured. A false one costs the user more than a missing one, so each
 * kind needs a large share, enough samples to be sure of that share, and where a share alone would
 * be a guess, a second piece of evidence. analyzer(1) lists the rules. */
#pragma once

#include "analyzer/analysis/cache.h"

struct finding {
    const char *kind;
    const struct frame *frame; /* the user's own; NULL if nothing says where */
    double percent;
    char *fact;                 /* a clause that holds the percentage */
    const char *advice;         /* another */
    char *next;                 /* a shell command, or NULL */
    bool is_of_calls;           /* that `frame` makes; only then has it a caller */
    const struct frame *caller; /* the user's line that leads to `frame` nearly always, or NULL */
};

/* An array of struct finding, the largest share first, that points into the analysis's view. It is
 * empty for a comparison. */
GArray *findings_of(const struct analysis *analysis);
