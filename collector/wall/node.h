/* The interpreted frames of a sleeping thread of node. Compiled ones need no words. */
#pragma once

#include "collector/wall/languages.h"

extern const struct watched_language watched_node;
