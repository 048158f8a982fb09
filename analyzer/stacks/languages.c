#include "analyzer/stacks/languages.h"

#include "analyzer/stacks/openmp.h"

const struct language_rule *const language_rules[LANGUAGES] = {[LANGUAGE_OPENMP] = &openmp_rule};
