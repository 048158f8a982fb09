/* A tree that holds every distinct stack once. A node is a parent and a site; a stack is the index
 * of its leaf. It expects millions of nodes, and any number of children under one.
 *
 * Nodes live in chunks that never move, and a parent's index is below its children's. The nodes
 * that one stack adds form a branch, and are numbered in a row. So a child is either the next node
 * or the first of a branch, and only the latter are in the hash table.
 *
 * Several threads may insert at once, each between tree_join and tree_part. Indexes then depend on
 * their order, but nothing else does. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TREE_ROOT = 0, TREE_CHUNK_NODES = 16384 };

struct tree_node {
    uint32_t parent, site;
};

struct tree_chunk {
    _Atomic uint64_t nodes[TREE_CHUNK_NODES]; /* a parent << 32 | a site */
    uint64_t weights[];                       /* `width` for each node */
};

struct tree {
    uint32_t width;
    struct tree_chunk *_Atomic *chunks;
    /* Open addressing. A slot is a hash << 32 | a node; the hash's top bits are its home. */
    _Atomic uint64_t *slots;
    uint32_t slot_bits;
    atomic_bool is_crowded;
    char apart[64]; /* keeps what insertions write off the cache line that look-ups read */
    atomic_uint count, branches;
    pthread_rwlock_t growth; /* held for writing while the slots move */
    /* Set by tree_seal: each node's first child and next sibling; TREE_ROOT stands for none. */
    struct tree_link {
        uint32_t child, sibling;
    } * links;
};

/* A way down from nodes[0], through a descendant for each site, which go in nodes[1] onwards. */
struct descent {
    uint32_t *nodes;
    const uint32_t *sites;
    size_t count;
};

struct tree_statistics {
    uint64_t nodes, leaves, depth, width, chunks, bytes; /* width: the most children of one node */
};

/* The root has site 0. */
struct tree *tree_new(uint32_t width);
void tree_free(struct tree *tree);

void tree_join(struct tree *tree);
void tree_part(struct tree *tree);

/* Finds or adds the nodes of each descent, and overwrites the array. The descents advance in turn,
 * so that their cache misses overlap: a dozen cost little more than two or three alone. */
void tree_descend(struct tree *tree, struct descent *descents, size_t count);

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t site);

static inline _Atomic uint64_t *tree_key(const struct tree *tree, uint32_t node)
{
    return &tree->chunks[node / TREE_CHUNK_NODES]->nodes[node % TREE_CHUNK_NODES];
}

static inline struct tree_node tree_node(const struct tree *tree, uint32_t node)
{
    const uint64_t key = *tree_key(tree, node);
    return (struct tree_node){(uint32_t)(key >> 32), (uint32_t)key};
}

static inline uint64_t *tree_weights(const struct tree *tree, uint32_t node)
{
    return tree->chunks[node / TREE_CHUNK_NODES]->weights +
           (size_t)(node % TREE_CHUNK_NODES) * tree->width;
}

static inline void tree_add_weight(struct tree *tree, uint32_t node, uint32_t column,
                                   uint64_t amount)
{
    __atomic_fetch_add(&tree_weights(tree, node)[column], amount, __ATOMIC_RELAXED);
}

/* Frees what only inserting needs, and links the nodes. Nothing may be inserted afterwards. */
void tree_seal(struct tree *tree);

/* For each node, its weights with those of its descendants. The caller frees it with g_free. */
uint64_t *tree_inclusive_weights(const struct tree *tree);

/* Of a sealed tree. */
struct tree_statistics tree_statistics(const struct tree *tree);
