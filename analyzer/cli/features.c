/* The table of the analyzer's features. A new one is a line in it. */
#include "analyzer/features/feature.h"

// clang-format off
#define FEATURES(X) \
    X(waits) \
    X(heap) \
    X(java) /* first of the languages, since its words count the machine's frames */ \
    X(node) /* its words do too */ \
    X(openmp) \
    X(python) /* after OpenMP, since its words describe the stack that began a region too */ \
    X(trace) \
    X(communication) \
    /* in the order in which their hooks run */
// clang-format on

#define DECLARE(name) extern const struct feature name##_feature;
FEATURES(DECLARE)

#define ADDRESS(name) &name##_feature,
const struct feature *const features[MAX_FEATURES + 1] = {FEATURES(ADDRESS)};
