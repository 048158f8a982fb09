/* Adds the core's counters, the shadow stack's calls and the mode's IR to each superblock. */
#pragma once

#include "collector/tracer/valgrind.h"

/* Sets VEX up to hand over blocks as mode.h promises. */
void instrument_prepare(void);

IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                 IRType host_word);
