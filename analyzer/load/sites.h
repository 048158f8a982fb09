/* The places that tree nodes stand for, each numbered once. Not for concurrent use. */
#pragma once

#include "analyzer/load/attribution.h"

/* The sites that are no code. Their numbers are fixed. */
enum special_site {
    SITE_TOTAL,
    SITE_UNSAMPLED,
    SITE_OVERHEAD,
    SITE_UNWIND_FAILED,
    SITE_TRUNCATED,
    SITE_UNKNOWN,
    SITE_UNCERTAIN_CALLER,
    SITE_GUESSED_CALLER,
    SITE_OTHER_CODE, /* stands for a stack with none of the user's own code, where only that shows
                      */
    SITE_IDLE,
    SITE_QUEUED,
    SITE_UNSEEN,
    SPECIAL_SITES
};

#define IDLE_NAME "<Idle>"

extern const char *const special_site_names[SPECIAL_SITES];

enum view_mode { VIEW_USER, VIEW_EXPERT, VIEW_MACHINE };

enum { ROLE_CALLER = OUTCOMES };

/* The detail of a leaf that stands for a call of its function, and not for what is inlined there.
 */
enum { DETAIL_ENTRY = 1 };

struct site;
struct view_builder;

/* Gives a derived site its frames, with view_show. */
typedef void site_shower(struct view_builder *builder, const struct site *site);

struct site {
    struct load_object *object; /* NULL for a special site */
    uint64_t address;           /* for a caller, some byte of the call */
    uint32_t role;              /* ROLE_CALLER, or a leaf's outcome */
    uint32_t number;
    /* For a site that a language's rule has derived: how it is shown, and what that needs. */
    site_shower *show;
    uint64_t detail;
};

struct sites {
    GPtrArray *all;
    GHashTable *known;
};

void sites_init(struct sites *sites);
void sites_clear(struct sites *sites);

/* SITE_UNKNOWN without an object. */
uint32_t sites_intern(struct sites *sites, struct load_object *object, uint64_t address,
                      uint32_t role);

/* The site that equals `site` in all but its number. One without an object stands for no code. */
uint32_t sites_derive(struct sites *sites, struct site site);

/* A site that is no code, and is shown as one frame of that name. */
uint32_t sites_named(struct sites *sites, const char *name);

/* NULL unless it is such a site. */
static inline const char *site_name(const struct site *site)
{
    return site->object || site->show ? NULL : (const char *)site->detail;
}

static inline const struct site *site_at(const struct sites *sites, uint32_t number)
{
    return sites->all->pdata[number];
}

/* Whether a file that is passed on may have its address. The kernel's would give away where that is
 * in memory. */
static inline bool site_has_public_address(const struct site *site)
{
    return site->object && site->object->identity->kind != MAPPING_KERNEL;
}

/* The first byte of the site's instruction, as far as the code is at hand. */
uint64_t site_instruction(const struct site *site);

/* The byte of it to ask the debug information about, for which the archive has the answer. For a
 * validated instruction that is its last, which the archive can tell without decoding. */
uint64_t site_debug_address(const struct site *site);
