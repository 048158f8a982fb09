#include "analyzer/findings/trunk.h"

#define MOST 0.8

/* Of the stacks, only so many are looked at; the fewer, the deeper they are. */
enum { MOST_STACKS = 128, FEWEST_STACKS = 16, STEPS = 1 << 16 };

struct survey {
    const struct view *view;
    const struct tree *tree;
    uint32_t *seen_in; /* for each site, the last walk that met it */
    uint32_t walks;
};

/* The stack's frames of own code, innermost first, with each spot once. */
static GPtrArray *own_frames(struct survey *survey, uint32_t node)
{
    GPtrArray *frames = g_ptr_array_new();
    g_autoptr(GHashTable) spots = g_hash_table_new(NULL, NULL);
    for (survey->walks++; node != TREE_ROOT; node = tree_node(survey->tree, node).parent) {
        const uint32_t site = tree_node(survey->tree, node).site;
        const struct frames_of_site shown = survey->view->of_site[site];
        for (uint32_t i = survey->seen_in[site] == survey->walks ? 0 : shown.count; i--;) {
            const struct frame *frame = view_frame(survey->view, shown.first + i);
            if (frame_is_own(frame) && g_hash_table_add(spots, GSIZE_TO_POINTER(spot_key(frame))))
                g_ptr_array_add(frames, (void *)frame);
        }
        survey->seen_in[site] = survey->walks;
    }
    return frames;
}

static guint count_of(GHashTable *counts, const struct frame *frame)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(counts, GSIZE_TO_POINTER(spot_key(frame))));
}

GPtrArray *trunk_of(const struct evidence *evidence, const GArray *nodes)
{
    const struct view *view = analysis_whole_view(evidence->analysis, true);
    g_autofree uint32_t *seen_in = g_new0(uint32_t, view->site_count);
    struct survey survey = {view, evidence->profile->tree, seen_in, 0};
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    guint depth = 1;
    for (uint32_t node = nodes->len ? g_array_index(nodes, uint32_t, nodes->len / 2) : TREE_ROOT;
         node != TREE_ROOT; node = tree_node(survey.tree, node).parent)
        depth++;
    const guint stride = nodes->len / CLAMP(STEPS / depth, FEWEST_STACKS, MOST_STACKS) + 1;
    for (guint i = 0; i < nodes->len; i += stride) {
        GPtrArray *frames = own_frames(&survey, g_array_index(nodes, uint32_t, i));
        g_ptr_array_add(stacks, frames);
        for (guint j = 0; j < frames->len; j++)
            g_hash_table_insert(counts, GSIZE_TO_POINTER(spot_key(frames->pdata[j])),
                                GUINT_TO_POINTER(count_of(counts, frames->pdata[j]) + 1));
    }
    GPtrArray *trunk = g_ptr_array_new();
    for (guint i = 0; i < stacks->len;
         i++) { /* the order is that of the stack with the most of them */
        const GPtrArray *frames = stacks->pdata[i];
        g_autoptr(GPtrArray) common = g_ptr_array_new();
        for (guint j = frames->len; j--;)
            if (count_of(counts, frames->pdata[j]) >= MOST * stacks->len)
                g_ptr_array_add(common, frames->pdata[j]);
        if (common->len > trunk->len) {
            g_ptr_array_unref(trunk);
            trunk = g_steal_pointer(&common);
        }
    }
    return trunk;
}
