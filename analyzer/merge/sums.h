/* One process image's samples, added up wherever no report could tell them apart but by their
 * times and data addresses. What is kept is still raw, so attribution, views and languages' rules
 * work on a sum as they would on each of its samples. Memory follows the distinct sums. */
#pragma once

#include "analyzer/merge/tree_builder.h"

/* All that samples must share to be added up. It has no padding, and is compared as bytes. */
struct sum_key {
    /* That of the first sample with the same mappings in force and the same phase. */
    uint64_t time;
    uint64_t event_pc, branch_from, branch_to; /* less the leaf */
    uint64_t language, language_state;
    uint64_t kernel_stack;
    uint64_t wall_detail; /* no other metric keeps its subject */
    uint32_t node, words_node, flags, metric;
};

struct sum {
    struct sum_key key;
    uint64_t count, weight;
    uint64_t scaled; /* the weights, each scaled for multiplexing */
};

struct thread_sums {
    uint64_t number, tid;
    char name[64];
    uint64_t tallies[TALLY_KINDS][MAX_METRICS];
    GHashTable *sums; /* a set of struct sum */
};

struct image_sums {
    GPtrArray *threads; /* struct thread_sums, in order of first sight */
    uint32_t damaged_blocks;
};

/* Adds the image's stacks to the tree. The caller unreferences `threads`. */
struct image_sums sum_image(const struct image *image, struct tree_builder *tree);
