/* The Java frames of a sleeping thread. docs/internals/java.md explains the method. */
#pragma once

#include "collector/wall/languages.h"

extern const struct watched_language watched_java;
