#include "analyzer/exports/html_stacks.h"

#include "analyzer/exports/wall_states.h"

enum { MOST_NODES = 4000000 };

/* For each node, with its descendants and of all sides. */
static uint64_t *count_samples(const struct profile *profile)
{
    const struct tree *tree = profile->tree;
    const struct sides *sides = &profile->catalog->sides;
    const uint32_t blocked = profile->catalog->column_of[MEANS_WALL_BLOCKED];
    uint64_t *samples = g_new0(uint64_t, tree->count);
    for (uint32_t node = tree->count; node--;) {
        samples[node] += sides_sum(sides, tree_weights(tree, node), COLUMN_SAMPLES);
        if (blocked)
            samples[node] += sides_sum(sides, tree_weights(tree, node), blocked) / WAIT_PER_SAMPLE;
        if (node != TREE_ROOT)
            samples[tree_node(tree, node).parent] += samples[node];
    }
    return samples;
}

/* Fills stacks->node_of with nodes of the result. NULL if more pruning is needed and can help. */
static struct tree *tree_of_places(struct page_stacks *stacks, const struct tree *shared,
                                   const struct view *view, const uint64_t *samples)
{
    const uint32_t pruned_place = stacks->places->first_frames->len;
    const uint32_t *place_of = stacks->places->group_of_frame;
    g_autofree struct reached {
        uint32_t kept_node, last_place;
        bool is_pruned;
    } *reached = g_new0(struct reached, shared->count);
    struct tree *tree = tree_new(0);
    bool fits = true;
    tree_join(tree);
    for (uint32_t node = 1; node < shared->count && fits; node++) {
        const struct tree_node link = tree_node(shared, node);
        const struct frames_of_site frames = view->of_site[link.site];
        struct reached here = reached[link.parent];
        for (uint32_t i = 0; i < frames.count; i++) {
            here.last_place = place_of[frames.first + i];
            here.is_pruned = link.parent != TREE_ROOT && samples[node] < stacks->pruned_below;
            if (!here.is_pruned)
                here.kept_node = tree_child(tree, here.kept_node, here.last_place);
        }
        reached[node] = here;
        stacks->node_of[node] =
            here.is_pruned && !are_all_zero(tree_weights(shared, node), shared->width)
                ? tree_child(tree, tree_child(tree, here.kept_node, pruned_place), here.last_place)
                : here.kept_node;
        fits = tree->count <= MOST_NODES || stacks->pruned_below > samples[TREE_ROOT];
    }
    tree_part(tree);
    if (!fits)
        g_clear_pointer(&tree, tree_free);
    return tree;
}

/* Returns each node's position in the lists. */
static uint32_t *list_nodes(struct page_stacks *stacks, const struct tree *tree)
{
    uint32_t *positions = g_new(uint32_t, tree->count), node = TREE_ROOT, climb = 0;
    do {
        const uint32_t place = tree_node(tree, node).site;
        positions[node] = stacks->climbs->len;
        g_array_append_val(stacks->climbs, climb);
        g_array_append_val(stacks->node_places, place);
        uint32_t next = tree->links[node].child;
        for (climb = 0; next == TREE_ROOT && node != TREE_ROOT; climb++) {
            next = tree->links[node].sibling;
            node = tree_node(tree, node).parent;
        }
        node = next;
    } while (node != TREE_ROOT);
    return positions;
}

static bool by_place(const struct frame *frame, struct group_key *key, const void *code)
{
    group_by_line(frame, key, NULL);
    key->number |= (uint64_t)page_code_instruction(code, frame) << 32;
    return true;
}

void page_stacks_init(struct page_stacks *stacks, const struct profile *profile,
                      const struct view *view, const struct page_code *code)
{
    *stacks = (struct page_stacks){.places = grouping_measure(profile, view, by_place, code),
                                   .climbs = g_array_new(false, false, sizeof(uint32_t)),
                                   .node_places = g_array_new(false, false, sizeof(uint32_t)),
                                   .node_of = g_new0(uint32_t, profile->tree->count)};
    g_autofree uint64_t *samples = count_samples(profile);
    struct tree *tree;
    while (!(tree = tree_of_places(stacks, profile->tree, view, samples)))
        stacks->pruned_below = MAX(2 * stacks->pruned_below, 2);
    tree_seal(tree);
    g_autofree uint32_t *positions = list_nodes(stacks, tree);
    for (uint32_t node = 0; node < profile->tree->count; node++)
        stacks->node_of[node] = positions[stacks->node_of[node]];
    tree_free(tree);
}

void page_stacks_clear(struct page_stacks *stacks)
{
    grouping_free(stacks->places);
    g_array_unref(stacks->climbs);
    g_array_unref(stacks->node_places);
    g_free(stacks->node_of);
}
