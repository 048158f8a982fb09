/* A context is a thread and a list of call sites: what the exact metrics are counted under.
 *
 * Their number is bounded in two steps, each of which leaves a note. First recursion is folded: a
 * call returns to an outer context with the same last site, if no site is lost by that. Every
 * exclusive and inclusive total stays exact. Then new contexts keep only their last site. */
#pragma once

#include "collector/tracer/stack.h"

enum { FOLDING_DEPTH = 4096, MAX_CONTEXT_DEPTH = 2 * FOLDING_DEPTH };

/* Never freed. */
struct context {
    struct context *parent; /* NULL in a root */
    struct guest_thread *thread;
    Addr site;
    uint32_t depth; /* the number of sites */
    bool is_repeat; /* an outer context has the same site */
    bool is_truncated;
    /* For counts.c: what has been counted since it was last written. */
    struct cell *changed_cells;
    struct context *next_changed;
};

struct context *context_root(struct guest_thread *thread, bool is_truncated);
struct context *context_child(struct context *parent, Addr site);

/* Counts so many more distinct pairs of a context and an instruction against the bounds. */
void contexts_charge(uint64_t instructions);

/* A child of a fork starts from nothing. */
void contexts_after_fork(void);
