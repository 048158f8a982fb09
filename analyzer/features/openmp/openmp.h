/* The rule for OpenMP. It joins a thread's stack to those that began its regions, leaves out the
 * runtime's frames, and ends a stack that was in the runtime with the state that it was in. */
#pragma once

#include "analyzer/load/languages.h"
#include "common/format/openmp_words.h"

enum { TIME_KIND_WORK, TIME_KIND_WAIT };

extern const struct language_rule openmp_rule;

struct region_in_sample {
    struct region_summary summary;
    uint32_t origin; /* a site whose last frame is the function and line of the construct */
};

/* The regions that the sample's words describe, outermost first; returns their number. `state` is
 * from the rule's `begin`, and must always be used with the same resolver. */
uint32_t openmp_regions_of(void *state, struct resolver *resolver, const struct image *image,
                           const struct sample *sample,
                           struct region_in_sample regions[MAX_REGION_NESTING]);
