#include "analyzer/metrics/paths.h"

/* One frame of a node's site. */
struct member {
    uint32_t node, frame;
    uint32_t leaf;       /* from the leaves: the node whose weights it carries up */
    uint32_t recursions; /* the folded calls that lead to it */
};

struct paths {
    const struct profile *profile;
    const struct view *view;
    enum direction direction;
    size_t width;
    uint64_t *totals;       /* from the root: for each node, with its descendants */
    struct path **child_of; /* by function, while a path is being unfolded */
    GArray *parents;        /* struct member: the nodes whose children are still to be gathered */
    bool folds_recursion;
};

struct paths *paths_new(const struct profile *profile, const struct view *view,
                        enum direction direction)
{
    const struct tree *tree = profile->tree;
    const size_t width = tree->width;
    struct paths *paths = g_new(struct paths, 1);
    *paths = (struct paths){profile,
                            view,
                            direction,
                            width,
                            direction == FROM_THE_ROOT ? tree_inclusive_weights(tree) : NULL,
                            g_new0(struct path *, view->functions->len),
                            g_array_new(false, false, sizeof(struct member)),
                            false};
    return paths;
}

void paths_fold_recursion(struct paths *paths)
{
    paths->folds_recursion = true;
}

void paths_free(struct paths *paths)
{
    g_free(paths->totals);
    g_free(paths->child_of);
    g_array_unref(paths->parents);
    g_free(paths);
}

static struct path *path_new(const struct paths *paths, const struct function *function)
{
    struct path *path = g_malloc0(sizeof *path + 2 * paths->width * sizeof *path->values);
    path->function = function;
    path->members = g_array_new(false, false, sizeof(struct member));
    return path;
}

void path_free(struct path *path)
{
    if (path)
        g_array_unref(path->members);
    g_free(path);
}

static void add_member(const struct paths *paths, struct path *path, struct member member)
{
    g_array_append_val(path->members, member);
    add_values(path->values + paths->width,
               paths->direction == FROM_THE_ROOT ? paths->totals + paths->width * member.node
                                                 : tree_weights(paths->profile->tree, member.leaf),
               paths->width);
}

static struct frames_of_site frames_of(const struct paths *paths, uint32_t node)
{
    return paths->view->of_site[tree_node(paths->profile->tree, node).site];
}

struct path *paths_root(const struct paths *paths)
{
    struct path *root = path_new(paths, paths->view->functions->pdata[SITE_TOTAL]);
    add_member(paths, root, (struct member){.node = TREE_ROOT, .leaf = TREE_ROOT});
    for (uint32_t node = 1;
         paths->direction == FROM_THE_LEAVES && node < paths->profile->tree->count; node++)
        if (!are_all_zero(tree_weights(paths->profile->tree, node), paths->width))
            add_member(paths, root, (struct member){node, frames_of(paths, node).count, node, 0});
    return root;
}

static const struct function *function_of(const struct paths *paths, struct member member)
{
    return view_frame(paths->view, frames_of(paths, member.node).first + member.frame)->function;
}

static void give_to_child(struct paths *paths, struct member member, GPtrArray *children)
{
    const struct function *function = function_of(paths, member);
    member.recursions = 0;
    if (!paths->child_of[function->number])
        g_ptr_array_add(children, paths->child_of[function->number] = path_new(paths, function));
    add_member(paths, paths->child_of[function->number], member);
}

/* Past a site's last frame, goes on to the nodes below. The weight of a folded call is in the
 * path's already. */
static void gather(struct paths *paths, struct path *path, struct member member,
                   GPtrArray *children)
{
    if (member.frame == frames_of(paths, member.node).count) {
        g_array_append_val(paths->parents, member);
    } else if (paths->folds_recursion && function_of(paths, member) == path->function) {
        member.recursions++;
        path->recursions = MAX(path->recursions, member.recursions);
        g_array_append_val(path->members, member);
    } else {
        give_to_child(paths, member, children);
    }
}

static void gather_callees(struct paths *paths, struct path *path, GPtrArray *children)
{
    const struct tree_link *links = paths->profile->tree->links;
    for (guint done = 0; done < path->members->len;) {
        for (; done < path->members->len; done++) {
            struct member member = g_array_index(path->members, struct member, done);
            member.frame++;
            gather(paths, path, member, children);
        }
        for (guint i = 0; i < paths->parents->len; i++) {
            const struct member parent = g_array_index(paths->parents, struct member, i);
            for (uint32_t node = links[parent.node].child; node; node = links[node].sibling)
                gather(paths, path, (struct member){.node = node, .recursions = parent.recursions},
                       children);
        }
        g_array_set_size(paths->parents, 0);
    }
}

static void gather_callers(struct paths *paths, const struct path *path, GPtrArray *children)
{
    for (guint i = 0; i < path->members->len; i++) {
        struct member member = g_array_index(path->members, struct member, i);
        while (member.node != TREE_ROOT && !member.frame) {
            member.node = tree_node(paths->profile->tree, member.node).parent;
            member.frame = frames_of(paths, member.node).count;
        }
        member.frame--;
        if (member.node != TREE_ROOT)
            give_to_child(paths, member, children);
    }
}

void paths_unfold(struct paths *paths, struct path *path, GPtrArray *children)
{
    const guint first = children->len;
    if (paths->direction == FROM_THE_ROOT)
        gather_callees(paths, path, children);
    else
        gather_callers(paths, path, children);
    memcpy(path->values, path->values + paths->width, paths->width * sizeof *path->values);
    for (guint i = first; i < children->len; i++) {
        const struct path *child = children->pdata[i];
        paths->child_of[child->function->number] = NULL;
        for (size_t column = 0; column < paths->width; column++)
            path->values[column] -= child->values[paths->width + column];
    }
}
