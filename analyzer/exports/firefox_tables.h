/* The tables of one thread of a Firefox profile. Each thread has its own, so they hold only the
 * stacks, frames, functions and strings that it uses. */
#pragma once

#include "analyzer/exports/timeline.h"

/* In the order of the profile's meta.categories. */
enum firefox_category { CATEGORY_OTHER, CATEGORY_PROGRAM, CATEGORY_LIBRARY, CATEGORY_WAIT };

struct firefox_tables;

/* They become members of `thread`. The profile's libs must be the catalog's objects. */
struct firefox_tables *firefox_tables_new(const struct timeline *loaded, json_t *thread);
void firefox_tables_free(struct firefox_tables *tables);

/* A row of `samples`. It has the CPU time that the timeline draws, in microseconds. */
void firefox_add_sample(struct firefox_tables *tables, uint32_t stack, double time, json_t *weight,
                        uint64_t cpu_time);

/* A row of `markers`. */
void firefox_add_interval(struct firefox_tables *tables, const char *name, double start,
                          double end);

/* The type of the next one's payload, for the profile's meta.markerSchema. */
#define FIREFOX_WAIT_TYPE "Wait"

/* A row of `markers` that has a stack, and in its member `in` the name of the innermost frame. */
void firefox_add_wait(struct firefox_tables *tables, const char *name, uint32_t stack, double start,
                      double end);
