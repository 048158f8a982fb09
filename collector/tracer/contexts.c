#include "collector/tracer/contexts.h"

#include "collector/tracer/output.h"
#include "collector/tracer/pairs.h"

/* A pair takes about 20 bytes on disk, and as much in memory. */
enum { PAIRS_BEFORE_FOLDING = 1 << 21, PAIRS_BEFORE_TRUNCATING = 1 << 24 };

static struct pairs children;
static uint64_t charged;

void contexts_charge(uint64_t instructions)
{
    charged += instructions;
}

void contexts_after_fork(void)
{
    charged = 0;
}

struct context *context_root(struct guest_thread *thread, bool is_truncated)
{
    struct context *root = allocate_for_good(sizeof *root);
    *root = (struct context){.thread = thread, .is_truncated = is_truncated};
    return root;
}

static struct context *create(struct context *parent, Addr site)
{
    const struct context *same = parent;
    while (same->parent && same->site != site)
        same = same->parent;
    struct context *child = allocate_for_good(sizeof *child);
    *child = (struct context){.parent = parent,
                              .thread = parent->thread,
                              .site = site,
                              .depth = parent->depth + 1,
                              .is_repeat = same->site == site,
                              .is_truncated = parent->is_truncated};
    return child;
}

/* The outermost context that ends in `site` and has all the sites of this one, or NULL. */
static struct context *fold(struct context *context, Addr site)
{
    struct context *found = NULL;
    for (;; context = context->parent) {
        if (context->site == site)
            found = context;
        if (!context->is_repeat)
            return found;
    }
}

static struct context *truncate_to(struct guest_thread *thread, Addr site)
{
    output_note(NOTE_STACKS_CUT, 0);
    void **slot = pairs_at(&children, (uintptr_t)thread->truncated_root, site);
    if (!*slot)
        *slot = create(thread->truncated_root, site);
    return *slot;
}

static struct context *choose(struct context *parent, Addr site)
{
    const bool is_too_deep = parent->depth >= FOLDING_DEPTH;
    struct context *outer =
        is_too_deep || charged > PAIRS_BEFORE_FOLDING ? fold(parent, site) : NULL;
    if (outer) {
        output_note(NOTE_RECURSION_FOLDED, 0);
        return outer;
    }
    /* A cycle may need a few more frames before it comes round. */
    return parent->depth >= MAX_CONTEXT_DEPTH || charged > PAIRS_BEFORE_TRUNCATING
               ? truncate_to(parent->thread, site)
               : create(parent, site);
}

struct context *context_child(struct context *parent, Addr site)
{
    struct context *child = *pairs_at(&children, (uintptr_t)parent, site);
    if (!child) {
        child = choose(parent, site);
        *pairs_at(&children, (uintptr_t)parent, site) = child;
    }
    return child;
}
