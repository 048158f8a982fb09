/* Finds an event's callers in the stack of its signal, which came some instructions later. By then
 * the thread may have made calls, returned or jumped on. Only what the code proves is used, so the
 * result is a stack that the thread really had between the event and the signal.
 * Not for concurrent use. */
#pragma once

#include "analyzer/load/catalog.h"
#include "analyzer/load/sites.h"

struct mender {
    struct sites *sites;
    GHashTable *pasts; /* by struct instruction */
    GHashTable *imports;
};

void mender_init(struct mender *mender, struct sites *sites);
void mender_clear(struct mender *mender);

/* Whether the code proves that the call at `caller` leads straight to the function of `callee`. */
bool mender_proves_call(struct mender *mender, const struct site *caller,
                        const struct site *callee);

struct mended {
    uint32_t callers; /* how many of the frames, from the outermost */
    uint32_t link;    /* a call after those; SITE_TOTAL for none, or SITE_UNCERTAIN_CALLER */
};

/* `frames` has at least one, and the outermost comes first. */
struct mended mend_stack(struct mender *mender, const struct image *image, uint64_t time,
                         const uint64_t *frames, uint32_t depth, uint64_t event_pc);
