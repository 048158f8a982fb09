/* The sites that the OpenMP rule derives, and how views show them.
 *
 * Debug information is read only when a view is built. Sites are given by number. */
#pragma once

#include "analyzer/features/openmp/openmp_code.h"

enum construct { CONSTRUCT_OTHER, CONSTRUCT_REGION, CONSTRUCT_TASK };

/* Each is made of two parts, an outer and an inner one. */
enum openmp_site {
    /* <OMP-idle> and its kin. The outer part is an enum openmp_state, and the inner one is 0. */
    STATE_SITE,
    /* Of a construct's site and code in its outlined body: that code, as part of the construct's
     * function. */
    HELD_SITE,
    /* Of a caller and a held site: both as one, in which the holder has one frame. */
    MERGED_SITE,
    /* Of the call that began a region and its construct's site: the call, moved to that line. */
    ORIGIN_SITE,
    /* Of an enum openmp_state and gcc's call for that implicit barrier or ordered section: the
     * call, moved to its directive's line. */
    DIRECTIVE_SITE,
    /* Plus an enum construct. Of a creator and an outlined body, which must have an object: one
     * frame for the construct, which is the function that holds it, at its line. In the expert
     * view, the function is named for the construct. clang's names do not tell the holder, so the
     * creator is a site in it, or SITE_TOTAL. */
    CONSTRUCT_SITE,
};

/* A site to pass to sites_derive. */
struct site openmp_site(const struct sites *sites, enum openmp_site kind, uint32_t outer,
                        uint32_t inner);
