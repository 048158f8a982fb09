/* Shows a JVM's samples as Java: its methods in place of the JVM's frames, and in true order with
 * the program's native code. In the machine view it only names the generated code. */
#pragma once

#include "analyzer/stacks/languages.h"

extern const struct language_rule java_rule;
