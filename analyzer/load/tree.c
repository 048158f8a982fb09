#include "analyzer/load/tree.h"

#include "common/base/bytes.h"
#include "common/host/pages.h"

#include <sched.h>

enum {
    FIRST_SLOT_BITS = 12,
    MAX_CHUNKS = 1 << 17,
    CHUNKS_PER_SLAB = 16, /* whole huge pages, at any width */
};

#define BEING_ADDED UINT32_MAX /* as a slot's node: another thread has claimed it */

static size_t chunk_size(const struct tree *tree)
{
    return sizeof(struct tree_chunk) + sizeof(uint64_t) * TREE_CHUNK_NODES * tree->width;
}

static size_t slots_size(uint32_t bits)
{
    return sizeof(uint64_t) << bits;
}

static uint64_t key_of(uint32_t parent, uint32_t site)
{
    return (uint64_t)parent << 32 | site;
}

static void provide_chunk(struct tree *tree, size_t index)
{
    if (index >= MAX_CHUNKS - 1)
        g_error("the call-stack tree is limited to 2^31 nodes");
    if (tree->chunks[index])
        return;
    struct tree_chunk *_Atomic *slab = &tree->chunks[index - index % CHUNKS_PER_SLAB];
    if (!*slab) {
        struct tree_chunk *fresh = pages_new(CHUNKS_PER_SLAB * chunk_size(tree)), *none = NULL;
        if (!atomic_compare_exchange_strong(slab, &none, fresh))
            pages_free(fresh, CHUNKS_PER_SLAB * chunk_size(tree));
    }
    tree->chunks[index] = (void *)((char *)*slab + index % CHUNKS_PER_SLAB * chunk_size(tree));
}

/* Whoever sees a node must see the rest of its branch, so the first is stored last. Any node may
 * be asked whether the next is its child, so that one's chunk is provided too. */
static void add_branch(struct tree *tree, const struct descent *descent)
{
    const uint32_t count = (uint32_t)descent->count;
    const uint32_t first = atomic_fetch_add_explicit(&tree->count, count, memory_order_relaxed);
    for (size_t i = first / TREE_CHUNK_NODES; i <= ((size_t)first + count) / TREE_CHUNK_NODES; i++)
        provide_chunk(tree, i);
    for (uint32_t i = count; i--;) {
        descent->nodes[i + 1] = first + i;
        atomic_store_explicit(tree_key(tree, first + i),
                              key_of(i ? first + i - 1 : descent->nodes[0], descent->sites[i]),
                              memory_order_release);
    }
}

struct tree *tree_new(uint32_t width)
{
    struct tree *tree = g_new0(struct tree, 1);
    tree->width = width;
    tree->chunks = g_malloc0(MAX_CHUNKS * sizeof *tree->chunks);
    tree->slot_bits = FIRST_SLOT_BITS;
    tree->slots = pages_new(slots_size(tree->slot_bits));
    tree->count = 1;
    pthread_rwlock_init(&tree->growth, NULL);
    provide_chunk(tree, 0);
    return tree;
}

void tree_free(struct tree *tree)
{
    if (!tree)
        return;
    for (size_t i = 0; i < MAX_CHUNKS && tree->chunks[i]; i += CHUNKS_PER_SLAB)
        pages_free(tree->chunks[i], CHUNKS_PER_SLAB * chunk_size(tree));
    g_free((void *)tree->chunks);
    pages_free((void *)tree->slots, slots_size(tree->slot_bits));
    pages_free(tree->links, tree->count * sizeof *tree->links);
    pthread_rwlock_destroy(&tree->growth);
    g_free(tree);
}

void tree_join(struct tree *tree)
{
    pthread_rwlock_rdlock(&tree->growth);
}

void tree_part(struct tree *tree)
{
    pthread_rwlock_unlock(&tree->growth);
}

static uint64_t home_of(uint64_t slot, uint32_t bits)
{
    return slot >> (64 - bits);
}

static void double_slots(struct tree *tree)
{
    const uint32_t bits = tree->slot_bits + 1;
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    _Atomic uint64_t *slots = pages_new(slots_size(bits));
    for (uint64_t i = 0; i <= mask / 2; i++) {
        const uint64_t slot = atomic_load_explicit(&tree->slots[i], memory_order_relaxed);
        uint64_t place = home_of(slot, bits);
        while (slot && atomic_load_explicit(&slots[place], memory_order_relaxed))
            place = (place + 1) & mask;
        if (slot)
            atomic_store_explicit(&slots[place], slot, memory_order_relaxed);
    }
    pages_free((void *)tree->slots, slots_size(tree->slot_bits));
    tree->slots = slots;
    tree->slot_bits = bits;
}

/* Every inserting thread comes here soon after the flag is set, and the first does the work. */
static void make_room(struct tree *tree)
{
    tree_part(tree);
    while (tree->is_crowded) {
        if (pthread_rwlock_trywrlock(&tree->growth)) {
            sched_yield();
            continue;
        }
        if (tree->is_crowded)
            double_slots(tree);
        tree->is_crowded = false;
        pthread_rwlock_unlock(&tree->growth);
    }
    tree_join(tree);
}

static uint64_t hash_of(const struct descent *descent)
{
    return mix64(key_of(*descent->nodes, *descent->sites)) & ~(uint64_t)UINT32_MAX;
}

static void advance(struct descent *descent, size_t steps)
{
    *descent =
        (struct descent){descent->nodes + steps, descent->sites + steps, descent->count - steps};
}

/* Goes on while the next node is the child. An unused node's key is 0. */
static void follow_branch(const struct tree *tree, struct descent *descent)
{
    uint32_t node = *descent->nodes, *nodes = descent->nodes + 1;
    const uint32_t *site = descent->sites, *end = site + descent->count;
    const _Atomic uint64_t *next = tree_key(tree, node + 1);
    for (; site < end && key_of(node, *site) && *next == key_of(node, *site); site++) {
        *nodes++ = ++node;
        next = (node + 1) % TREE_CHUNK_NODES ? next + 1 : tree_key(tree, node + 1);
    }
    advance(descent, (size_t)(site - descent->sites));
}

/* Steps onto the branch that starts with the next site, or adds the rest as a new one. */
static void change_branch(struct tree *tree, struct descent *descent)
{
    if (atomic_load_explicit(&tree->is_crowded, memory_order_relaxed))
        make_room(tree);
    const uint64_t hash = hash_of(descent), mask = (UINT64_C(1) << tree->slot_bits) - 1;
    for (uint64_t place = home_of(hash, tree->slot_bits);; place = (place + 1) & mask) {
        _Atomic uint64_t *slot = &tree->slots[place];
        uint64_t seen = atomic_load_explicit(slot, memory_order_acquire);
        if (!seen && atomic_compare_exchange_strong(slot, &seen, hash | BEING_ADDED)) {
            add_branch(tree, descent);
            atomic_store_explicit(slot, hash | descent->nodes[1], memory_order_release);
            advance(descent, descent->count);
            if (++tree->branches == (mask + 1) / 8 * 5) {
                tree->is_crowded = true;
                make_room(tree);
            }
            return;
        }
        if ((seen ^ hash) >> 32)
            continue;
        for (; (uint32_t)seen == BEING_ADDED;
             seen = atomic_load_explicit(slot, memory_order_acquire))
            sched_yield();
        if (*tree_key(tree, (uint32_t)seen) == key_of(*descent->nodes, *descent->sites)) {
            descent->nodes[1] = (uint32_t)seen;
            advance(descent, 1);
            return;
        }
    }
}

static _Atomic uint64_t *home_slot(const struct tree *tree, const struct descent *descent)
{
    return &tree->slots[home_of(hash_of(descent), tree->slot_bits)];
}

/* Only a hint: the branch is usually in its home slot, or the one after. */
static void prefetch_branch(const struct tree *tree, const struct descent *descent)
{
    const uint64_t hash = hash_of(descent), home = home_of(hash, tree->slot_bits);
    const uint64_t first = tree->slots[home], second = tree->slots[home ^ 1];
    const uint64_t slot = (first ^ hash) >> 32 ? second : first;
    if ((slot ^ hash) >> 32 || (uint32_t)slot == BEING_ADDED)
        return;
    const char *key = (const char *)tree_key(tree, (uint32_t)slot);
    __builtin_prefetch(key);
    __builtin_prefetch(key + 64);
}

void tree_descend(struct tree *tree, struct descent *descents, size_t count)
{
    while (count) {
        size_t unfinished = 0;
        for (size_t i = 0; i < count; i++) {
            struct descent descent = descents[i];
            follow_branch(tree, &descent);
            descents[unfinished] = descent;
            unfinished += descent.count > 0;
            __builtin_prefetch(descent.count ? (void *)home_slot(tree, &descent)
                                             : tree_weights(tree, *descent.nodes));
        }
        count = unfinished;
        for (size_t i = 0; i < count; i++)
            prefetch_branch(tree, &descents[i]);
        for (size_t i = 0; i < count; i++)
            change_branch(tree, &descents[i]);
    }
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t site)
{
    uint32_t nodes[2] = {parent};
    struct descent descent = {nodes, &site, 1};
    follow_branch(tree, &descent);
    if (descent.count)
        change_branch(tree, &descent);
    return nodes[1];
}

void tree_seal(struct tree *tree)
{
    pages_free((void *)tree->slots, slots_size(tree->slot_bits));
    tree->slots = NULL;
    struct tree_link *links = tree->links = pages_new(tree->count * sizeof *links);
    for (uint32_t node = tree->count - 1; node != TREE_ROOT; node--) {
        struct tree_link *parent = &links[tree_node(tree, node).parent];
        links[node].sibling = parent->child;
        parent->child = node;
    }
}

uint64_t *tree_inclusive_weights(const struct tree *tree)
{
    const size_t width = tree->width;
    uint64_t *totals = g_new0(uint64_t, width * tree->count);
    for (uint32_t node = tree->count; node--;) {
        const uint64_t *own = tree_weights(tree, node);
        uint64_t *total = totals + width * node,
                 *parent = totals + width * tree_node(tree, node).parent;
        for (size_t i = 0; i < width; i++) {
            total[i] += own[i];
            if (node != TREE_ROOT)
                parent[i] += total[i];
        }
    }
    return totals;
}

struct tree_statistics tree_statistics(const struct tree *tree)
{
    const uint32_t count = tree->count;
    struct tree_statistics statistics = {.nodes = count,
                                         .chunks = (count - 1) / TREE_CHUNK_NODES + 1};
    statistics.bytes = statistics.chunks * chunk_size(tree) +
                       MAX(slots_size(tree->slot_bits), count * sizeof *tree->links);
    g_autofree uint32_t *depths = g_new0(uint32_t, count), *children = g_new0(uint32_t, count);
    for (uint32_t node = 1; node < count; node++) {
        const uint32_t parent = tree_node(tree, node).parent;
        depths[node] = depths[parent] + 1;
        children[parent]++;
    }
    for (uint32_t node = 0; node < count; node++) {
        statistics.leaves += !children[node];
        statistics.depth = MAX(statistics.depth, depths[node]);
        statistics.width = MAX(statistics.width, children[node]);
    }
    return statistics;
}
