#include "analyzer/metrics/measure.h"

#include "common/host/parallel.h"

enum { NODES_PER_GROUP = 8, NODES_PER_TOP_NODE = 256 };

/* A stack that grows in place, of elements whose size is known only at run time. */
struct pile {
    uint64_t *words;
    size_t stride, depth, capacity;
};

static uint64_t *pile_at(const struct pile *pile, size_t index)
{
    return pile->words + index * pile->stride;
}

static inline uint64_t *pile_push(struct pile *pile)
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

/* The part of the tree that one of several threads visits. Metrics are sums, so the parts add up.
 * The oldest nodes are the top of the tree, which all go through; they deal out what hangs below.
 */
struct share {
    uint32_t number, of, top_nodes;
};

static const struct share whole_tree = {0, 1, 0};

/* The first of `node` and its later siblings that is in the share. */
static uint32_t next_in_share(const struct tree *tree, struct share share, uint32_t parent,
                              uint32_t node)
{
    while (parent < share.top_nodes && node >= share.top_nodes &&
           mix64(node) % share.of != share.number)
        node = tree->links[node].sibling;
    return node;
}

/* A sibling starts another branch, far away in memory, and is visited after this node's subtree. */
static void prefetch_node(const struct tree *tree, uint32_t node)
{
    __builtin_prefetch((const void *)tree_key(tree, node));
    __builtin_prefetch(&tree->links[node]);
    __builtin_prefetch(tree_weights(tree, node));
}

/* Inlined into each pass, so that its two functions are too. */
static inline __attribute__((always_inline)) void
visit_frames(const struct tree *tree, const struct view *view, struct share share, size_t width,
             enter_frame *enter, leave_frame *leave, void *pass)
{
    enum { NODE, OWN }; /* an element: a node, its own weights, and those of its descendants */
    const size_t below = OWN + width;
    struct pile path = {.stride = OWN + 2 * width};
    uint32_t node = TREE_ROOT;
    do {
        uint64_t *top = pile_push(&path);
        top[NODE] = node;
        prefetch_node(tree, tree->links[node].sibling);
        if (node >= share.top_nodes || share.number == 0)
            add_values(top + OWN, tree_weights(tree, node), width);
        struct frames_of_site frames = view->of_site[tree_node(tree, node).site];
        for (uint32_t i = 0; i < frames.count; i++)
            enter(pass, frames.first + i);

        for (node = next_in_share(tree, share, node, tree->links[node].child);
             node == TREE_ROOT && path.depth;) {
            top = pile_at(&path, --path.depth);
            uint64_t *parent = path.depth ? top - path.stride : NULL;
            const struct tree_node left = tree_node(tree, (uint32_t)top[NODE]);
            frames = view->of_site[left.site];
            if (frames.count)
                add_values(top + below, top + OWN, width);
            else if (parent) /* what is not shown is its caller's own */
                add_values(parent + OWN, top + OWN, width);
            for (uint32_t i = frames.count; i--;)
                leave(pass, frames.first + i, i + 1 == frames.count ? top + OWN : NULL,
                      top + below);
            if (parent)
                add_values(parent + below, top + below, width);
            node = next_in_share(tree, share, left.parent, tree->links[top[NODE]].sibling);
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

static inline void enter_group(void *argument, uint32_t frame)
{
    struct group_pass *pass = argument;
    if (pass->group_of_frame[frame] != NO_GROUP)
        pass->on_stack[pass->group_of_frame[frame]]++;
}

static inline void leave_group(void *argument, uint32_t frame, const uint64_t *own,
                               const uint64_t *total)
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

struct group_job {
    const struct tree *tree;
    const struct view *view;
    const uint32_t *group_of_frame;
    uint32_t group_count;
    struct share share;
    uint64_t *values;
};

static inline __attribute__((always_inline)) void measure_share(struct group_job *job, size_t width)
{
    g_autofree uint32_t *on_stack = g_new0(uint32_t, job->group_count);
    struct group_pass pass = {width, job->group_of_frame, on_stack,
                              g_new0(uint64_t, 2 * width * job->group_count)};
    visit_frames(job->tree, job->view, job->share, width, enter_group, leave_group, &pass);
    job->values = pass.values;
}

static void *run_group_job(void *argument)
{
    enum { USUAL_WIDTH = 3 }; /* samples, user and system; a constant unrolls the sums */
    struct group_job *job = argument;
    if (job->tree->width == USUAL_WIDTH)
        measure_share(job, USUAL_WIDTH);
    else
        measure_share(job, job->tree->width);
    return NULL;
}

uint64_t *measure_groups(const struct profile *profile, const struct view *view,
                         const uint32_t *group_of_frame, uint32_t group_count)
{
    const struct tree *tree = profile->tree;
    g_autofree uint32_t *functions = group_of_frame ? NULL : functions_of_frames(view);
    /* Each thread has values of its own for every group. */
    const uint32_t useful =
        tree->count / MAX(TREE_CHUNK_NODES / NODES_PER_GROUP, group_count) / NODES_PER_GROUP;
    const uint32_t count = MAX(MIN(useful, profile->jobs), 1);
    g_autofree struct group_job *jobs = g_new(struct group_job, count);
    for (uint32_t i = 0; i < count; i++)
        jobs[i] = (struct group_job){tree,
                                     view,
                                     functions ? functions : group_of_frame,
                                     group_count,
                                     {i, count, tree->count / NODES_PER_TOP_NODE},
                                     NULL};
    run_in_parallel(run_group_job, jobs, sizeof *jobs, count);
    for (uint32_t i = 1; i < count; i++) {
        add_values(jobs[0].values, jobs[i].values, 2 * (size_t)tree->width * group_count);
        g_free(jobs[i].values);
    }
    return jobs[0].values;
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
    visit_frames(profile->tree, view, whole_tree, width, enter_call, leave_call, &pass);
    tree_part(pass.calls);
    g_free(pass.stack.words);
    return pass.calls;
}

bool next_call(const struct tree *calls, struct call *call)
{
    for (uint32_t node = call->node + 1; node < calls->count; node++) {
        const struct tree_node callee = tree_node(calls, node);
        if (callee.parent != TREE_ROOT) {
            const uint64_t *weights = tree_weights(calls, node);
            *call = (struct call){node, tree_node(calls, callee.parent).site, callee.site, weights,
                                  weights + calls->width / 2};
            return true;
        }
    }
    return false;
}
