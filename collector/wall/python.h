/* Gives a sleeping thread's stack its Python frames. The interpreter is known by the symbols that
 * its file exports, so this needs no runtime in the process. */
#pragma once

#include "collector/wall/languages.h"

extern const struct watched_language watched_python;
