#include "analyzer/load/selection.h"

void selection_clear(struct selection *selection)
{
    g_free(selection->processes);
    g_clear_pointer(&selection->threads, g_hash_table_unref);
    g_free(selection->phase);
    g_free(selection->marks);
    *selection = (struct selection){0};
}

void selection_prepare_marks(struct selection *selection, uint32_t site_count)
{
    if (selection->marks)
        return;
    selection->mark_count = site_count;
    selection->marks = g_new0(uint8_t, site_count);
}

static unsigned marks_of(const struct selection *selection, const uint32_t *sites, size_t count)
{
    unsigned marks = 0;
    for (size_t i = 0; i < count && selection->marks; i++) /* a live experiment gains sites */
        marks |= sites[i] < selection->mark_count ? selection->marks[sites[i]] : 0;
    return marks;
}

bool selection_takes_stack(const struct selection *selection, uint32_t root, const uint32_t *sites,
                           size_t count)
{
    const unsigned marks = marks_of(selection, &root, 1) | marks_of(selection, sites, count);
    return !(marks & MARK_IGNORE) && (!selection->has_focus || marks & MARK_FOCUS);
}

bool selection_lacks_own_code(const struct selection *selection, const uint32_t *sites,
                              size_t count)
{
    return selection->needs_own_code && !(marks_of(selection, sites, count) & MARK_OWN);
}
