#include "analyzer/metrics/measure.h"

/* A stack that grows in place, of elements whose size is known only at run time. */
struct pile {
    uint64_t *words;
    size_t stride, depth, capacity;
};

static uint64_t *pile_at(const struct pile *pile, size_t index)
{
    return pile->words + index * pile->stride;
}

static uint64_t *pile_push(struct pile *pile)
{
    if (pile->depth == pile->capacity) {
        pile->capacity = 2 * pile->capacity + 64;
        pile->words = g_renew(uint64_t, pile->words, pile->capacity * pile->stride);
    }
    uint64_t *top = pile_at(pile, pile->depth++);
    memset(top, 0, pile->stride * sizeof *top);
    return top;
}

/* `own` is NULL for all but the innermost frame of a node. */
typedef void enter_frame(void *pass, uint32_t frame);
typedef void leave_frame(void *pass, uint32_t frame, const uint64_t *own, const uint64_t *total);

/* Inlined into each pass, so that its two functions are too. */
static inline __attribute__((always_inline)) void visit_frames(const struct profile *profile,
                                                               const struct view *view,
                                                               enter_frame *enter,
                                                               leave_frame *leave, void *pass)
{
    enum { NODE, OWN }; /* an element: a node, its own weights, and those of its descendants */
    const size_t width = profile->tree->width, below = OWN + width;
    struct pile path = {.stride = OWN + 2 * width};
    uint32_t node = TREE_ROOT;
    do {
        uint64_t *top = pile_push(&path);
        top[NODE] = node;
        add_values(top + OWN, tree_weights(profile->tree, node), width);
        struct frames_of_site frames = view->of_site[tree_node(profile->tree, node).site];
        for (uint32_t i = 0; i < frames.count; i++)
            enter(pass, frames.first + i);

        for (node = profile->links[node].child; node == TREE_ROOT && path.depth;) {
            top = pile_at(&path, --path.depth);
            uint64_t *parent = path.depth ? top - path.stride : NULL;
            frames = view->of_site[tree_node(profile->tree, (uint32_t)top[NODE]).site];
            if (frames.count)
                add_values(top + below, top + OWN, width);
            else if (parent) /* what is not shown is its caller's own */
                add_values(parent + OWN, top + OWN, width);
            for (uint32_t i = frames.count; i--;)
                leave(pass, frames.first + i, i + 1 == frames.count ? top + OWN : NULL,
                      top + below);
            if (parent)
                add_values(parent + below, top + below, width);
            node = profile->links[top[NODE]].sibling;
        }
    } while (path.depth);
    g_free(path.words);
}

static uint32_t *functions_of_frames(const struct view *view)
{
    uint32_t *numbers = g_new(uint32_t, view->frames->len);
    for (uint32_t i = 0; i < view->frames->len; i++)
        numbers[i] = view_frame(view, i)->function->number;
    return numbers;
}

struct group_pass {
    size_t width;
    const uint32_t *group_of_frame;
    uint32_t *on_stack;
    uint64_t *values;
};

static void enter_group(void *argument, uint32_t frame)
{
    struct group_pass *pass = argument;
    if (pass->group_of_frame[frame] != NO_GROUP)
        pass->on_stack[pass->group_of_frame[frame]]++;
}

static void leave_group(void *argument, uint32_t frame, const uint64_t *own, const uint64_t *total)
{
    struct group_pass *pass = argument;
    const uint32_t group = pass->group_of_frame[frame];
    if (group == NO_GROUP)
        return;
    uint64_t *values = pass->values + 2 * pass->width * group;
    if (own)
        add_values(values, own, pass->width);
    if (--pass->on_stack[group] == 0)
        add_values(values + pass->width, total, pass->width);
}

uint64_t *measure_groups(const struct profile *profile, const struct view *view,
                         const uint32_t *group_of_frame, uint32_t group_count)
{
    const size_t width = profile->tree->width;
    g_autofree uint32_t *functions = group_of_frame ? NULL : functions_of_frames(view);
    g_autofree uint32_t *on_stack = g_new0(uint32_t, group_count);
    struct group_pass pass = {width, functions ? functions : group_of_frame, on_stack,
                              g_new0(uint64_t, 2 * width * group_count)};
    visit_frames(profile, view, enter_group, leave_group, &pass);
    return pass.values;
}

/* An element of the call pass's stack. "Shadowed" weight has a deeper occurrence of the function:
 * first under the callees that are done, then under the current one. */
enum { CALL_FUNCTION, CALL_OUTER_OCCURRENCE, CALL_SHADOWED };

struct call_pass {
    size_t width;
    const uint32_t *function_of_frame;
    uint32_t *innermost; /* for each function: its place on the stack, from 1 */
    struct pile stack;
    struct tree *calls;
};

static void enter_call(void *argument, uint32_t frame)
{
    struct call_pass *pass = argument;
    const uint32_t function = pass->function_of_frame[frame];
    uint64_t *top = pile_push(&pass->stack);
    top[CALL_FUNCTION] = function;
    top[CALL_OUTER_OCCURRENCE] = pass->innermost[function];
    pass->innermost[function] = (uint32_t)pass->stack.depth;
}

static void leave_call(void *argument, uint32_t frame, const uint64_t *own, const uint64_t *total)
{
    (void)frame, (void)own;
    struct call_pass *pass = argument;
    const size_t width = pass->width;
    const uint64_t *callee = pile_at(&pass->stack, --pass->stack.depth);
    const uint32_t outer = pass->innermost[callee[CALL_FUNCTION]] =
        (uint32_t)callee[CALL_OUTER_OCCURRENCE];
    if (outer)
        add_values(pile_at(&pass->stack, outer - 1) + CALL_SHADOWED + width, total, width);
    if (!pass->stack.depth)
        return;
    uint64_t *caller = pile_at(&pass->stack, pass->stack.depth - 1);
    const uint32_t from = tree_child(pass->calls, TREE_ROOT, (uint32_t)caller[CALL_FUNCTION]);
    uint64_t *call =
        tree_weights(pass->calls, tree_child(pass->calls, from, (uint32_t)callee[CALL_FUNCTION]));
    for (size_t i = 0; i < width; i++) {
        uint64_t *shadowed_here = &caller[CALL_SHADOWED + width + i];
        call[i] += total[i] - callee[CALL_SHADOWED + i];
        call[width + i] += total[i] - *shadowed_here;
        caller[CALL_SHADOWED + i] += *shadowed_here;
        *shadowed_here = 0;
    }
}

struct tree *measure_calls(const struct profile *profile, const struct view *view)
{
    const uint32_t width = profile->tree->width;
    g_autofree uint32_t *functions = functions_of_frames(view),
                        *innermost = g_new0(uint32_t, view->functions->len);
    struct call_pass pass = {width,
                             functions,
                             innermost,
                             {.stride = CALL_SHADOWED + 2 * (size_t)width},
                             tree_new(2 * width)};
    tree_join(pass.calls);
    visit_frames(profile, view, enter_call, leave_call, &pass);
    tree_part(pass.calls);
    g_free(pass.stack.words);
    return pass.calls;
}
