#include "analyzer/features/waits/wait_stacks.h"

#include "analyzer/reports/reports.h"

enum { BRIEF_FRAMES = 3 };

struct told_stack told_stack_of(const struct analysis *analysis, uint32_t node)
{
    const struct view *view = analysis_view(analysis, true);
    struct told_stack stack = {g_ptr_array_new(), 0};
    view_stack(view, analysis_profile(analysis)->tree, node, stack.frames);
    while (stack.first_own < stack.frames->len && frame_is_standard(told_stack_own(&stack)))
        stack.first_own++;
    if (stack.first_own == stack.frames->len)
        stack.first_own = 0;
    return stack;
}

void told_stack_clear(struct told_stack *stack)
{
    g_ptr_array_unref(stack->frames);
}

char *told_stack_folded(const struct told_stack *stack)
{
    GString *text = g_string_new(NULL);
    for (guint i = stack->frames->len; i--;)
        append_folded_frame(text, ((const struct frame *)stack->frames->pdata[i])->function);
    return g_string_free(text, false);
}

char *told_frame(const struct frame *frame)
{
    return frame->place.file && frame->place.line
               ? g_strdup_printf("%s (%s:%u)", frame->function->label, frame->place.file->name,
                                 frame->place.line)
               : g_strdup(frame->function->label);
}

char *told_stack_brief(const struct told_stack *stack)
{
    const struct frame *const *frames = (const struct frame *const *)stack->frames->pdata;
    const bool has_own = !frame_is_standard(told_stack_own(stack));
    g_autofree char *own = told_frame(told_stack_own(stack));
    GString *text =
        g_string_new(stack->first_own ? frames[stack->first_own - 1]->function->label : "");
    g_string_append_printf(text, "%s%s", text->len ? " < " : "", own);
    for (guint i = stack->first_own + 1, shown = 1; i < stack->frames->len && shown <= BRIEF_FRAMES;
         i++)
        if (!has_own || !frame_is_standard(frames[i]))
            g_string_append_printf(text, " < %s",
                                   shown++ < BRIEF_FRAMES ? frames[i]->function->label : "...");
    return g_string_free(text, false);
}
