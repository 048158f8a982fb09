#include "analyzer/features/heap/owners.h"

#include "analyzer/features/heap/call_stack.h"
#include "analyzer/features/heap/extents.h"
#include "analyzer/load/profile.h"
#include "common/host/containers.h"

struct heap_owner {
    const char *name; /* its function and line */
    const struct load_object *object;
};

struct allocation {
    struct heap_key key;
    uint32_t node;
    const struct heap_owner *owner;
};

struct access {
    struct heap_key key;
    const struct allocation *allocation;
};

struct heap_owners {
    GHashTable *accesses, *allocations; /* only those that were accessed */
    GHashTable *by_node;                /* struct heap_owner */
    GStringChunk *names;
    bool has_unsampled_block; /* an address was in none, where not all were recorded */
};

struct matching {
    struct heap_owners *owners;
    const struct image *image;
    GTree *blocks, *mappings; /* a block may lie in a mapping */
};

static void match_access(struct matching *matching, const struct heap_event *event)
{
    const struct extent *extent = range_map_find(matching->blocks, event->address);
    extent = extent ? extent : range_map_find(matching->mappings, event->address);
    if (!extent)
        return;
    const struct heap_owners *owners = matching->owners;
    const uint32_t image = matching->image->index;
    const struct allocation wanted = {.key = {image, extent->origin.time, extent->origin.address}};
    const struct access access = {{image, event->time, event->address},
                                  set_intern(owners->allocations, &wanted, sizeof wanted)};
    g_hash_table_add(owners->accesses, g_memdup2(&access, sizeof access));
}

static void take_event(const struct heap_event *event, void *context)
{
    struct matching *matching = context;
    if (event->kind == EVENT_ACCESSED) {
        match_access(matching, event);
    } else if (event->kind == EVENT_FREED) {
        const struct extent *block = range_map_find(matching->blocks, event->address);
        if (block)
            extents_remove(matching->blocks, block->start, block->end, NULL, NULL);
    } else {
        GTree *extents = event->kind == EVENT_ALLOCATED ? matching->blocks : matching->mappings;
        extents_remove(extents, event->address, heap_event_end(event), NULL, NULL);
        if (event->kind != EVENT_UNMAPPED)
            extents_add(extents, event);
    }
}

static void find_node(const struct observed_sample *observed, void *allocations)
{
    const struct sample *sample = observed->sample;
    struct allocation *allocation =
        sample->flags & SAMPLE_HAS_SUBJECT
            ? g_hash_table_lookup(allocations, &(struct heap_key){observed->image->index,
                                                                  sample->time, sample->subject})
            : NULL;
    if (allocation)
        allocation->node = observed->node;
}

static const struct heap_owner *owner_at(struct heap_owners *owners, const struct tree *tree,
                                         const struct view *view, uint32_t node)
{
    struct heap_owner *owner = g_hash_table_lookup(owners->by_node, GUINT_TO_POINTER(node));
    if (owner)
        return owner;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    call_stack_of(tree, view, node, frames);
    const struct frame *site = frames->pdata[call_stack_site(frames)];
    g_autofree char *name = frame_description(site->function->name, site->place);
    owner = g_new(struct heap_owner, 1);
    *owner = (struct heap_owner){g_string_chunk_insert_const(owners->names, name),
                                 site->function->object};
    g_hash_table_insert(owners->by_node, GUINT_TO_POINTER(node), owner);
    return owner;
}

static void name_allocations(struct heap_owners *owners, const struct catalog *catalog,
                             struct load_options options)
{
    options.observe = find_node;
    options.context = owners->allocations;
    struct profile *profile = profile_load(catalog, &options);
    struct view *view =
        view_new(&profile->sites, (struct view_options){.mode = options.mode, .needs_lines = true});
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, owners->allocations);
    for (void *element; g_hash_table_iter_next(&iterator, &element, NULL);) {
        struct allocation *allocation = element;
        if (allocation->node != TREE_ROOT)
            allocation->owner = owner_at(owners, profile->tree, view, allocation->node);
    }
    view_free(view);
    profile_free(profile);
}

static void *begin(const struct catalog *catalog, const struct load_options *options)
{
    struct heap_owners *owners = g_new(struct heap_owners, 1);
    *owners = (struct heap_owners){heap_table_new(), heap_table_new(),
                                   g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                   g_string_chunk_new(4096), false};
    for (guint i = 0; i < catalog->images->len; i++) {
        g_autoptr(GTree) blocks = range_map_new(g_free), mappings = range_map_new(g_free);
        struct matching matching = {owners, catalog->images->pdata[i], blocks, mappings};
        heap_replay(matching.image, true, take_event, &matching);
    }
    if (g_hash_table_size(owners->allocations))
        name_allocations(owners, catalog, *options);
    return owners;
}

static void warn(void *state)
{
    const struct heap_owners *owners = state;
    if (owners->has_unsampled_block)
        say("warning: the heap was sampled, so most small blocks are under <Heap>; record with -H "
            "1 to name them all");
}

static void end(void *state)
{
    struct heap_owners *owners = state;
    g_hash_table_unref(owners->accesses);
    g_hash_table_unref(owners->allocations);
    g_hash_table_unref(owners->by_node);
    g_string_chunk_free(owners->names);
    g_free(owners);
}

static const char *name(void *state, const struct observed_sample *observed,
                        const struct load_object **object)
{
    struct heap_owners *owners = state;
    const struct image *image = observed->image;
    const struct access *access = g_hash_table_lookup(
        owners->accesses,
        &(struct heap_key){image->index, observed->sample->time, observed->sample->data_address});
    const struct heap_owner *owner = access ? access->allocation->owner : NULL;
    const uint32_t metric = image_metric(image, ALLOC_BYTES_NAME);
    owners->has_unsampled_block |= !owner && metric < MAX_METRICS &&
                                   image->process->run->manifest->metrics[metric].period != 1;
    *object = owner ? owner->object : NULL;
    return owner ? owner->name : NULL;
}

const struct address_namer heap_namer = {begin, name, warn, end};
