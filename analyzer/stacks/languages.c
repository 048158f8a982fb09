#include "analyzer/stacks/languages.h"

#include "analyzer/stacks/java_rule.h"
#include "analyzer/stacks/openmp.h"

const struct language_rule *const language_rules[LANGUAGES] = {
    [LANGUAGE_OPENMP] = &openmp_rule, [LANGUAGE_JAVA] = &java_rule};
