/* The sites that the OpenMP rule derives, and how views show them.
 *
 * Each function gives a site to pass to sites_derive. Debug information is read only when a view is
 * built. Sites are given by number. */
#pragma once

#include "analyzer/stacks/openmp_code.h"

enum construct { CONSTRUCT_OTHER, CONSTRUCT_REGION, CONSTRUCT_TASK };

/* <OMP-idle> and its kin. */
struct site state_site(enum openmp_state state);

/* Code in an outlined body, shown as part of the function that holds the construct; in the expert
 * view, as a function named for the construct. clang's names do not tell the holder, so `creator`
 * is a site in it, or SITE_TOTAL. */
struct site held_site(const struct sites *sites, uint32_t body, uint32_t creator,
                      enum construct construct);

/* A caller and a held site as one, in which the holder has one frame. */
struct site merged_site(const struct sites *sites, uint32_t caller, uint32_t held);

/* The call that began a region, at the line of the held site that starts its body. gcc gives the
 * call itself the line of whatever came before. */
struct site origin_site(const struct sites *sites, uint32_t call, uint32_t held);
