#include "analyzer/features/heap/call_stack.h"

#include "analyzer/view/library_code.h"

void call_stack_of(const struct tree *tree, const struct view *view, uint32_t node,
                   GPtrArray *frames)
{
    g_ptr_array_set_size(frames, 0);
    for (; node != TREE_ROOT; node = tree_node(tree, node).parent) {
        const struct frames_of_site shown = view->of_site[tree_node(tree, node).site];
        /* What is inlined at the allocator's first instruction is of no interest. */
        for (uint32_t i = frames->len ? shown.count : MIN(shown.count, 1); i--;)
            g_ptr_array_add(frames, (void *)view_frame(view, shown.first + i));
    }
    if (!frames->len)
        g_ptr_array_add(frames, (void *)view_frame(view, SITE_TOTAL));
}

guint call_stack_site(const GPtrArray *frames)
{
    for (guint i = 1; i < frames->len; i++)
        if (!frame_is_library_code(frames->pdata[i]))
            return i;
    return frames->len > 1;
}
