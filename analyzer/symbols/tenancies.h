/* Which piece of generated code held an address at a given time.
 *
 * A compiler may use one address thousands of times, so the tenancies are kept in a segment tree
 * over addresses. Each node lists, in order of time, those that cover all of its stretch. Immutable
 * once built. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* It holds each of its addresses until a later one takes that. */
struct tenancy {
    uint64_t start, end, time;
    uint32_t tenant;
    bool is_shared; /* another has some of its addresses, at some time; tenancies_new sets it */
};

struct tenancies;

/* Sorts `all`, of struct tenancy, by time. None may be empty, and it must outlive the result. */
struct tenancies *tenancies_new(GArray *all);
void tenancies_free(struct tenancies *index);

/* The latest by `time` that holds `address`, or NULL. If only one ever holds it, that is the answer
 * at any time, since code may run before it is reported. *is_lasting is set if at most one does. */
const struct tenancy *tenancies_find(const struct tenancies *index, uint64_t address, uint64_t time,
                                     bool *is_lasting);
