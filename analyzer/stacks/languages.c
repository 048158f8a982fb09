#include "analyzer/stacks/languages.h"

const struct language_rule *const language_rules[LANGUAGES] = {0};
