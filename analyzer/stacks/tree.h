/* A tree that holds every distinct stack once. A node is a parent and a site; a stack is the index
 * of its leaf. It expects millions of nodes, and any number of children under one.
 *
 * Nodes live in chunks that never move, and a parent's index is below its children's. Several
 * threads may insert at once, each between tree_join and tree_part. Indexes then depend on their
 * order, but nothing else does. */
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
    atomic_uint count;
    pthread_rwlock_t growth; /* held for writing while the slots move */
};

/* Each node's first child and next sibling; TREE_ROOT stands for none. */
struct tree_link {
    uint32_t child, sibling;
};

struct tree_statistics {
    uint64_t nodes, leaves, depth, width, chunks, bytes; /* width: the most children of one node */
};

/* The root has site 0. */
struct tree *tree_new(uint32_t width);
void tree_free(struct tree *tree);

void tree_join(struct tree *tree);
void tree_part(struct tree *tree);

/* Finds or adds a descendant of nodes[0] for each site in turn, and puts them in nodes[1] onwards.
 */
void tree_descend(struct tree *tree, uint32_t *nodes, const uint32_t *sites, size_t count);

static inline uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t site)
{
    uint32_t nodes[2] = {parent};
    tree_descend(tree, nodes, &site, 1);
    return nodes[1];
}

static inline struct tree_node tree_node(const struct tree *tree, uint32_t node)
{
    const uint64_t key = tree->chunks[node / TREE_CHUNK_NODES]->nodes[node % TREE_CHUNK_NODES];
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

/* Frees what only inserting needs. Nothing may be inserted afterwards. */
void tree_seal(struct tree *tree);

/* These two need the inserting to be over. The caller frees the links with g_free. */
struct tree_link *tree_links(const struct tree *tree);
struct tree_statistics tree_statistics(const struct tree *tree);
