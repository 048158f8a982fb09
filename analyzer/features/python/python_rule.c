#include "analyzer/features/feature.h"

const struct feature python_feature = {0};
