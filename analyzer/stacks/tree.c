#include "analyzer/stacks/tree.h"

#include "common/bytes.h"

#include <glib.h>
#include <sched.h>
#include <sys/mman.h>

enum { FIRST_SLOT_BITS = 12, MAX_CHUNKS = 1 << 17, PREFETCHED_SLOTS = 32 };

#define BEING_ADDED UINT32_MAX /* as a slot's node: another thread has claimed it */

static size_t chunk_size(const struct tree *tree)
{
    return sizeof(struct tree_chunk) + sizeof(uint64_t) * TREE_CHUNK_NODES * tree->width;
}

static size_t slots_size(uint32_t bits)
{
    return sizeof(uint64_t) << bits;
}

/* Look-ups land anywhere in the table, so with small pages most would miss the TLB too. */
static _Atomic uint64_t *allocate_slots(uint32_t bits)
{
    void *slots =
        mmap(NULL, slots_size(bits), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slots == MAP_FAILED)
        g_error("out of memory for the call-stack tree");
    madvise(slots, slots_size(bits), MADV_HUGEPAGE);
    return slots;
}

static uint64_t key_of(uint32_t parent, uint32_t site)
{
    return (uint64_t)parent << 32 | site;
}

static uint32_t add_node(struct tree *tree, uint32_t parent, uint32_t site)
{
    const uint32_t node = atomic_fetch_add_explicit(&tree->count, 1, memory_order_relaxed);
    if (node / TREE_CHUNK_NODES >= MAX_CHUNKS)
        g_error("the call-stack tree is limited to 2^31 nodes");
    struct tree_chunk *_Atomic *place = &tree->chunks[node / TREE_CHUNK_NODES];
    if (!*place) {
        struct tree_chunk *fresh = g_malloc0(chunk_size(tree)), *none = NULL;
        if (!atomic_compare_exchange_strong(place, &none, fresh))
            g_free(fresh);
    }
    atomic_store_explicit(&(*place)->nodes[node % TREE_CHUNK_NODES], key_of(parent, site),
                          memory_order_release);
    return node;
}

struct tree *tree_new(uint32_t width)
{
    struct tree *tree = g_new0(struct tree, 1);
    tree->width = width;
    tree->chunks = g_malloc0(MAX_CHUNKS * sizeof *tree->chunks);
    tree->slot_bits = FIRST_SLOT_BITS;
    tree->slots = allocate_slots(tree->slot_bits);
    pthread_rwlock_init(&tree->growth, NULL);
    add_node(tree, TREE_ROOT, 0);
    return tree;
}

void tree_seal(struct tree *tree)
{
    if (tree->slots)
        munmap((void *)tree->slots, slots_size(tree->slot_bits));
    tree->slots = NULL;
}

void tree_free(struct tree *tree)
{
    if (!tree)
        return;
    for (size_t i = 0; i < MAX_CHUNKS && tree->chunks[i]; i++)
        g_free(tree->chunks[i]);
    g_free((void *)tree->chunks);
    tree_seal(tree);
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
    _Atomic uint64_t *slots = allocate_slots(bits);
    for (uint64_t i = 0; i <= mask / 2; i++) {
        const uint64_t slot = atomic_load_explicit(&tree->slots[i], memory_order_relaxed);
        uint64_t place = home_of(slot, bits);
        while (slot && atomic_load_explicit(&slots[place], memory_order_relaxed))
            place = (place + 1) & mask;
        if (slot)
            atomic_store_explicit(&slots[place], slot, memory_order_relaxed);
    }
    munmap((void *)tree->slots, slots_size(tree->slot_bits));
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

static uint32_t find_or_add(struct tree *tree, uint32_t parent, uint32_t site, bool *is_new)
{
    if (atomic_load_explicit(&tree->is_crowded, memory_order_relaxed))
        make_room(tree);
    const uint64_t hash = mix64(key_of(parent, site)) & ~(uint64_t)UINT32_MAX;
    const uint64_t mask = (UINT64_C(1) << tree->slot_bits) - 1;
    for (uint64_t place = home_of(hash, tree->slot_bits);; place = (place + 1) & mask) {
        _Atomic uint64_t *slot = &tree->slots[place];
        uint64_t seen = atomic_load_explicit(slot, memory_order_acquire);
        if (!seen && atomic_compare_exchange_strong(slot, &seen, hash | BEING_ADDED)) {
            const uint32_t node = add_node(tree, parent, site);
            atomic_store_explicit(slot, hash | node, memory_order_release);
            *is_new = true;
            if (node == (mask + 1) / 4 * 3) {
                tree->is_crowded = true;
                make_room(tree);
            }
            return node;
        }
        if ((seen ^ hash) >> 32)
            continue;
        for (; (uint32_t)seen == BEING_ADDED;
             seen = atomic_load_explicit(slot, memory_order_acquire))
            sched_yield();
        const struct tree_node found = tree_node(tree, (uint32_t)seen);
        if (found.parent == parent && found.site == site)
            return (uint32_t)seen;
    }
}

/* The nodes of a new branch are numbered in a row, unless another thread comes between. That tells
 * which slots it will need, so their cache misses can overlap. */
static void prefetch_branch(const struct tree *tree, uint32_t parent, const uint32_t *sites,
                            size_t count)
{
    for (uint32_t i = 0; i < count && i < PREFETCHED_SLOTS; i++)
        __builtin_prefetch(
            (void *)&tree->slots[home_of(mix64(key_of(parent + i, sites[i])), tree->slot_bits)], 1);
}

void tree_descend(struct tree *tree, uint32_t *nodes, const uint32_t *sites, size_t count)
{
    bool is_new = false;
    for (size_t i = 0; i < count; i++) {
        /* For the same reason, the next node is often the child, and is already in the cache. */
        const uint32_t next = nodes[i] + 1;
        const bool was_new = is_new;
        if (!is_new && next % TREE_CHUNK_NODES && key_of(nodes[i], sites[i]) &&
            tree->chunks[next / TREE_CHUNK_NODES]->nodes[next % TREE_CHUNK_NODES] ==
                key_of(nodes[i], sites[i]))
            nodes[i + 1] = next;
        else
            nodes[i + 1] = find_or_add(tree, nodes[i], sites[i], &is_new);
        if (is_new && !was_new)
            prefetch_branch(tree, nodes[i + 1], sites + i + 1, count - i - 1);
    }
}

struct tree_link *tree_links(const struct tree *tree)
{
    struct tree_link *links = g_new0(struct tree_link, tree->count);
    for (uint32_t node = tree->count - 1; node != TREE_ROOT; node--) {
        struct tree_link *parent = &links[tree_node(tree, node).parent];
        links[node].sibling = parent->child;
        parent->child = node;
    }
    return links;
}

struct tree_statistics tree_statistics(const struct tree *tree)
{
    const uint32_t count = tree->count;
    struct tree_statistics statistics = {.nodes = count,
                                         .chunks = (count - 1) / TREE_CHUNK_NODES + 1};
    statistics.bytes = statistics.chunks * chunk_size(tree) + slots_size(tree->slot_bits);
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
