/* One thread's share of loading a profile: it turns blocks of samples into nodes and totals.
 *
 * It reads several blocks side by side, a sample from each in turn, so that the tree can overlap
 * their cache misses. */
#pragma once

#include "analyzer/load/profile.h"

enum { LOADER_LANES = 16 };

struct block_task {
    const struct image *image;
    const char *file; /* its stream, or the companion of that */
    struct block_place place;
    uint32_t number; /* in the order recorded */
};

struct loader;

/* `mutex` guards all of the profile but its tree. */
struct loader *loader_new(struct profile *profile, const struct load_options *options,
                          pthread_mutex_t *mutex);

/* Adds what it has found out to the profile's quality. */
void loader_finish(struct loader *loader);

/* At most LOADER_LANES. */
void loader_take(struct loader *loader, const struct block_task *tasks, size_t count);
