/* What is known about the target of a call or a jump. */
#pragma once

#include "collector/tracer/counts.h"

enum place_kind {
    PLACE_INSIDE, /* of a function, or of unknown code */
    PLACE_ENTRY,
    PLACE_STUB,   /* of a PLT */
    PLACE_BINDER, /* where a stub leads while its function is not bound yet */
};

/* One for each address, never freed. */
struct place {
    struct block calls; /* counts the calls that arrive here */
    struct count_charge call;
    Addr address;
    uint32_t generation; /* of the objects, when `kind` was found */
    enum place_kind kind;
};

struct place *place_at(Addr address);
void place_classify(struct place *place);

static inline enum place_kind place_kind(struct place *place)
{
    if (place->generation != objects_generation)
        place_classify(place);
    return place->kind;
}
