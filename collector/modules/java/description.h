/* Weaves a thread's Java frames and its machine frames into the words of
 * common/format/java_format.h. */
#pragma once

#include "collector/runtime/languages.h"

/* Has nothing to say about a whole stack without generated code. */
language_describer describe_java;
