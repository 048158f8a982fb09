/* Finds the rest of Stacktally from where this program is, so that an installed tree can be moved.
 */
#pragma once

#include "collector/plan/options.h"
#include "collector/protocol/places.h"

/* The caller frees each result. */

/* The variant of the runtime that the options and the counters need, under a name that LD_PRELOAD
 * can hold. One that starts with TRANSIENT_RUNTIME_PREFIX lasts only as long as this process. */
char *installation_runtime(const struct options *asked, bool has_hardware, GError **error);

char *installation_analyzer(void);
char *installation_tracer(void);
char *installation_loops(void); /* of the self-check */

/* The shortest shell word that runs that analyzer. */
char *installation_analyzer_word(void);
