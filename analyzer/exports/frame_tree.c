#include "analyzer/exports/frame_tree.h"

struct tree *frame_tree_new(const struct profile *profile, const struct view *view,
                            uint32_t **stack_of_node)
{
    const struct tree *tree = profile->tree;
    struct tree *stacks = tree_new(tree->width);
    g_autofree uint32_t *stack_of = g_new0(uint32_t, tree->count);
    tree_join(stacks);
    for (uint32_t node = 0; node < tree->count; node++) {
        const struct frames_of_site frames = view->of_site[tree_node(tree, node).site];
        uint32_t stack = stack_of[tree_node(tree, node).parent];
        for (uint32_t i = 0; node != TREE_ROOT && i < frames.count; i++)
            stack = tree_child(stacks, stack, frames.first + i);
        add_values(tree_weights(stacks, stack), tree_weights(tree, node), tree->width);
        stack_of[node] = stack;
    }
    tree_part(stacks);
    tree_seal(stacks);
    if (stack_of_node)
        *stack_of_node = g_steal_pointer(&stack_of);
    return stacks;
}

/* A stack's weight goes to its call, unless one of its ancestors has its key. */
static void weigh_calls(const struct tree *stacks, const uint32_t *call_of, const uint32_t *key_of,
                        size_t key_count, struct tree *calls)
{
    g_autofree uint64_t *totals = tree_inclusive_weights(stacks);
    g_autofree uint32_t *occurrences = g_new0(uint32_t, key_count);
    for (uint32_t stack = stacks->links[TREE_ROOT].child; stack != TREE_ROOT;) {
        if (!occurrences[key_of[stack]]++)
            add_values(tree_weights(calls, call_of[stack]), totals + (size_t)calls->width * stack,
                       calls->width);
        uint32_t next = stacks->links[stack].child;
        for (; next == TREE_ROOT && stack != TREE_ROOT; stack = tree_node(stacks, stack).parent) {
            occurrences[key_of[stack]]--;
            next = stacks->links[stack].sibling;
        }
        stack = next;
    }
}

struct tree *frame_tree_calls(const struct profile *profile, const struct view *view,
                              const uint32_t *caller_of_frame, enum call_counting counting)
{
    struct tree *stacks = frame_tree_new(profile, view, NULL), *calls = tree_new(stacks->width);
    g_autofree uint32_t *call_of = g_new0(uint32_t, stacks->count),
                        *callee_of = g_new0(uint32_t, stacks->count);
    tree_join(calls);
    for (uint32_t stack = 1; stack < stacks->count; stack++) {
        const struct tree_node node = tree_node(stacks, stack);
        const uint32_t above = tree_node(stacks, node.parent).site;
        const uint32_t caller =
            caller_of_frame ? caller_of_frame[above] : view_frame(view, above)->function->number;
        callee_of[stack] = view_frame(view, node.site)->function->number;
        call_of[stack] = tree_child(calls, tree_child(calls, TREE_ROOT, caller), callee_of[stack]);
    }
    tree_part(calls);
    tree_seal(calls);
    weigh_calls(stacks, call_of, counting == ONCE_PER_CALL ? call_of : callee_of,
                MAX(calls->count, view->functions->len), calls);
    tree_free(stacks);
    return calls;
}
