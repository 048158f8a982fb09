/* Charges every sample to the innermost frame of the user's own code, with what was done for that.
 *
 * Stacks that agree in all of a bill's members share one bill. There are about as many bills as
 * sampled instructions, so hot spots and findings need only this one pass over the tree. */
#pragma once

#include "analyzer/load/profile.h"
#include "analyzer/view/activities.h"

struct bill {
    /* Without own code on the stack, that of <Other-code>, <Unsampled> or <Profiler-overhead>. */
    const struct frame *own;
    const struct frame *call; /* what `own` has called; NULL if the cost is its own */
    const struct frame *leaf; /* the innermost, but for the kernel's cause; NULL at the root */
    uint32_t activities;      /* of the frames under `own` */
    uint32_t number;
    uint64_t values[]; /* the profile's columns */
};

struct bills {
    GPtrArray *all;    /* some are all zeros */
    uint32_t *of_node; /* the number of each node's bill */
};

/* `view` has the frames that are not the user's own too. The bills point into it. */
struct bills *bills_measure(const struct profile *profile, const struct view *view);
void bills_free(struct bills *bills);

static inline const struct bill *bill_of_node(const struct bills *bills, uint32_t node)
{
    return bills->all->pdata[bills->of_node[node]];
}

/* A line of the user's, or a function without lines. The instances of a template share theirs. */
struct spot {
    const struct frame *frame; /* of its costliest bill */
    bool has_several_functions;
    GPtrArray *bills;
    uint64_t values[];
};

/* The same for two frames exactly if they are one spot, as far as 64 bits can tell. */
uint64_t spot_key(const struct frame *frame);

/* The struct spot of those bills, which the result owns, in the bills' order. `columns` has a bit
 * for each column that says which bill is the costliest. */
GPtrArray *spots_of(const GPtrArray *bills, size_t width, uint32_t columns);

/* "valid, m.cc:13", or without a line the function's label. The caller frees it. */
char *spot_description(const struct frame *frame);
