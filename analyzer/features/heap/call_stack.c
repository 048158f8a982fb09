#include "analyzer/features/heap/call_stack.h"

void call_stack_keep_own(GPtrArray *frames)
{
    guint kept = 1;
    for (guint i = 1; i < frames->len; i++)
        if (frame_is_in_own_view(frames->pdata[i]))
            frames->pdata[kept++] = frames->pdata[i];
    g_ptr_array_set_size(frames, (gint)kept);
}

void call_stack_of(const struct tree *tree, const struct view *view, uint32_t node,
                   GPtrArray *frames)
{
    if (tree_node(tree, node).site == SITE_OTHER_CODE)
        node = tree_node(tree, node).parent;
    view_stack(view, tree, node, frames);
    /* What is inlined at the allocator's first instruction is of no interest. */
    while (node != TREE_ROOT && !view->of_site[tree_node(tree, node).site].count)
        node = tree_node(tree, node).parent;
    if (node != TREE_ROOT)
        g_ptr_array_remove_range(frames, 0, view->of_site[tree_node(tree, node).site].count - 1);
}

guint call_stack_site(const GPtrArray *frames)
{
    for (guint i = 1; i < frames->len; i++)
        if (!frame_is_standard(frames->pdata[i]))
            return i;
    return frames->len > 1;
}
