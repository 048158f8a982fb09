#include "analyzer/findings/trunk.h"

#define MOST 0.8

struct passage {
    guint stacks;
    guint last_stack; /* counted from 1, so that recursion counts once */
};

static struct passage *passage_at(GHashTable *passages, const struct frame *frame)
{
    void *key = GSIZE_TO_POINTER(spot_key(frame));
    if (!g_hash_table_contains(passages, key))
        g_hash_table_insert(passages, key, g_new0(struct passage, 1));
    return g_hash_table_lookup(passages, key);
}

GPtrArray *trunk_of(const struct evidence *evidence, const GArray *nodes)
{
    const struct view *view = analysis_whole_view(evidence->analysis, true);
    g_autoptr(GHashTable) passages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    GPtrArray *trunk = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        view_stack(view, evidence->profile->tree, g_array_index(nodes, uint32_t, i), frames);
        for (guint j = 0; j < frames->len; j++) {
            struct passage *passage =
                frame_is_own(frames->pdata[j]) ? passage_at(passages, frames->pdata[j]) : NULL;
            if (passage && passage->last_stack != i + 1)
                *passage = (struct passage){passage->stacks + 1, i + 1};
        }
    }
    g_autoptr(GList) all = g_hash_table_get_values(passages);
    guint wanted = 0;
    for (const GList *link = all; link; link = link->next)
        wanted += ((const struct passage *)link->data)->stacks >= MOST * nodes->len;
    for (guint i = 0; i < nodes->len && trunk->len < wanted; i++) { /* any stack with them all */
        view_stack(view, evidence->profile->tree, g_array_index(nodes, uint32_t, i), frames);
        g_ptr_array_set_size(trunk, 0);
        for (guint j = frames->len; j--;)
            if (frame_is_own(frames->pdata[j]) &&
                passage_at(passages, frames->pdata[j])->stacks >= MOST * nodes->len)
                g_ptr_array_add(trunk, frames->pdata[j]);
    }
    return trunk;
}
