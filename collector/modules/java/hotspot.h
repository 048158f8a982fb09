/* The JVM of this process. */
#pragma once

#include "common/hotspot/layout.h"

extern struct hotspot hotspot;

/* With libjvm's handle. False if anything that stacks need is missing. Not for signal handlers. */
bool hotspot_prepare(void *library);

/* Whether the program's threads are stopped for a garbage collection. */
bool hotspot_is_in_pause(void);
