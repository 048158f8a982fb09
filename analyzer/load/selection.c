#include "analyzer/load/selection.h"

void selection_clear(struct selection *selection)
{
    g_free(selection->processes);
    g_clear_pointer(&selection->threads, g_hash_table_unref);
    g_free(selection->phase);
    g_free(selection->marks);
    *selection = (struct selection){0};
}

bool selection_takes_stack(const struct selection *selection, uint32_t root, const uint32_t *sites,
                           size_t count)
{
    unsigned marks = selection->marks ? selection->marks[root] : 0;
    for (size_t i = 0; i < count && selection->marks; i++) /* a live experiment gains sites */
        marks |= sites[i] < selection->mark_count ? selection->marks[sites[i]] : 0;
    return !(marks & MARK_IGNORE) && (!selection->has_focus || marks & MARK_FOCUS);
}
