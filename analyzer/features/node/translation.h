/* Tells whether a script ran as its file has it. A loader such as jest's or ts-node's may have
 * translated it first, and V8's lines are then not the file's. */
#pragma once

#include "analyzer/features/node/program.h"

/* False where the file is not at hand as it was. Reads it on first use. */
bool script_is_translated(struct script *script);
