/* What each site is shown as: no frame, one, or one for each inlined call.
 *
 * The tree itself is never rewritten. Passes over it expand each node's site as they go, so a view
 * costs memory by sites, not by stacks, and cannot change a total. Functions and frames are
 * numbered in an order that does not depend on the loader threads. */
#pragma once

#include "analyzer/stacks/sites.h"

enum view_mode { VIEW_USER, VIEW_EXPERT, VIEW_MACHINE, VIEW_MODES };

struct function {
    uint32_t number; /* a special site's function has that site's number */
    char *name;
    struct load_object *object;  /* NULL for a special one */
    const struct symbol *symbol; /* NULL if it was seen only inlined */
    struct source_place declared;
};

struct frame {
    const struct function *function;
    struct source_place place;
    const struct site *site;
    bool is_innermost; /* of its site's frames */
};

struct view {
    bool has_lines;
    GPtrArray *functions;
    GArray *frames;
    struct frames_of_site {
        uint32_t first, count;
    } * of_site;
};

/* The machine view reads no debug information unless it `needs_lines`. */
struct view *view_new(const struct sites *sites, enum view_mode mode, bool needs_lines);
void view_free(struct view *view);

static inline const struct frame *view_frame(const struct view *view, uint32_t index)
{
    return &g_array_index(view->frames, struct frame, index);
}
