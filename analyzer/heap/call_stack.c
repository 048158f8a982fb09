#include "analyzer/heap/call_stack.h"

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

static bool starts_with_any(const char *text, const char *const prefixes[])
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool is_library_code(const struct frame *frame)
{
    static const char *const objects[] = {"libc.so", "ld-linux", "libstdc++.so", "libc++", NULL};
    static const char *const names[] = {
        "operator new", "std::", "__gnu_cxx::", "alloc::", "<alloc::", "__rust_", "__rdl_", NULL};
    const struct function *function = frame->function;
    const char *path = frame->place.file ? frame->place.file->path : "";
    return !function->object || starts_with_any(function->object->name, objects) ||
           starts_with_any(function->label, names) || strstr(path, "/include/c++/") ||
           g_str_has_prefix(path, "/rustc/");
}

guint call_stack_site(const GPtrArray *frames)
{
    for (guint i = 1; i < frames->len; i++) {
        const struct frame *frame = frames->pdata[i];
        if (!is_library_code(frame) && strcmp(frame->function->name, "_start") != 0)
            return i;
    }
    return frames->len > 1;
}

char *frame_description(const char *name, struct source_place place)
{
    return place.line ? g_strdup_printf("%s, line %u in \"%s\"", name, place.line, place.file->name)
                      : g_strdup(name);
}
