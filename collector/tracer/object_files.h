/* Reads an ELF file that the program has mapped, and its debug file. They may be damaged. */
#pragma once

#include "collector/tracer/objects.h"
#include "common/base/eh_frame.h"

struct object_files {
    struct span main, debug; /* mapped whole */
    struct frame_index index;
    struct span frames; /* .eh_frame, at its address in memory; empty if it has no index */
};

/* Describes the file behind an executable mapping. False, with nothing to close, unless that is a
 * loadable segment of an ELF file. */
bool object_files_open(struct object *object, const NSegment *mapping);
void object_files_close(struct object *object);
