/* Finds the kernel's frames for samples of system time, in the runs' files of kernel_stacks.h.
 *
 * A sample of the kernel's has a user stack of its own, taken at the same instant. A sample of
 * system time is divided only among those of its thread that have exactly its frames. So no total
 * changes, and no stack gets what the kernel did for another. */
#pragma once

#include "analyzer/input/block_reader.h"
#include "analyzer/load/sites.h"
#include "common/store/kernel_stacks.h"

struct catalog;
struct image;
struct kernel_catalog;
struct resolver;

/* What a site of the kernel's has as its detail. */
struct kernel_place {
    struct load_object *object; /* the kernel, or a module */
    const char *name;
};

/* Whether any run has a file, without reading it. */
bool catalog_has_kernel_stacks(const struct catalog *catalog);

/* Reads the files, the first time, and adds their load objects. No profile may be in use. Returns
 * how many of them are damaged. */
unsigned catalog_read_kernel_stacks(struct catalog *catalog);

/* Frees what that has read, after the load objects. Accepts NULL. */
void kernel_catalog_free(struct kernel_catalog *kernel);

/* Whether its run's file has been read. */
bool image_has_kernel_stacks(const struct image *image);

/* Writes the stacks of the image's run, if it has any, for the run `name` of a merged experiment.
 * They keep their numbers, and the samples are left out. */
bool kernel_stacks_copy(const struct image *image, const char *experiment, const char *name,
                        GError **error);

/* The site of each of a run's functions, for one loader thread. Zero is an empty one. */
struct kernel_sites {
    const struct kernel_frames *frames;
    uint32_t *of_function; /* 0 until it is needed */
};

void kernel_sites_clear(struct kernel_sites *known);

/* Writes the sites of the sample's kernel stack, outermost first, and returns their number, which
 * is at most MAX_KERNEL_DEPTH. `show` is to show them. */
uint32_t kernel_sites_resolve(struct kernel_sites *known, struct resolver *resolver,
                              site_shower *show, const struct image *image,
                              const struct sample *sample, uint32_t *sites);

/* Divides the samples of one block. Without `stacks` it has nothing to do, and is not called. */
struct kernel_join {
    const struct image *image;
    const struct kernel_stacks *stacks;
    /* Of the sample in hand. */
    const struct kernel_sample *next;
    uint32_t parts_left;
    uint64_t weight_left;
    bool has_continued;
};

/* For a block of the image. */
struct kernel_join kernel_join_for(const struct image *image);

/* Call after reading a sample. If it has kernel stacks, makes it the part that the first one gets.
 */
void kernel_join_begin(struct kernel_join *join, struct block_reader *reader);

/* Call before reading a record. True if it has made the sample in hand its next part instead, which
 * has a weight and counts as no sample. */
bool kernel_join_continue(struct kernel_join *join, struct block_reader *reader);
