/* The sites that the OpenMP rule derives, and how views show them.
 *
 * Each function gives a site to pass to sites_derive. Debug information is read only when a view is
 * built. Sites are given by number. */
#pragma once

#include "analyzer/features/openmp/openmp_code.h"

enum construct { CONSTRUCT_OTHER, CONSTRUCT_REGION, CONSTRUCT_TASK };

/* <OMP-idle> and its kin. */
struct site state_site(enum openmp_state state);

/* One frame for the construct that `body` was outlined from: the function that holds it, at its
 * line. In the expert view, the function is named for the construct. clang's names do not tell the
 * holder, so `creator` is a site in it, or SITE_TOTAL. `body` must have an object. */
struct site construct_site(const struct sites *sites, uint32_t body, uint32_t creator,
                           enum construct construct);

/* Code in an outlined body, as part of its construct's function. */
struct site held_site(const struct sites *sites, uint32_t construct, uint32_t body);

/* A caller and a held site as one, in which the holder has one frame. */
struct site merged_site(const struct sites *sites, uint32_t caller, uint32_t held);

/* The call that began a region, moved to its construct's line. */
struct site origin_site(const struct sites *sites, uint32_t call, uint32_t construct);

/* gcc's call for an implicit barrier or an ordered section, moved to its directive's line. */
struct site directive_site(const struct sites *sites, uint32_t call, enum openmp_state state);
