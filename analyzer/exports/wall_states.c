#include "analyzer/exports/wall_states.h"

#include "analyzer/load/wall.h"

const char *const thread_state_names[SHOWN_STATES] = {"running", "waiting for a CPU", "blocked",
                                                      "idle"};

static bool is_named(const struct profile *profile, uint32_t node, const char *name)
{
    const struct site *site = site_at(&profile->sites, tree_node(profile->tree, node).site);
    return g_strcmp0(site_name(site), name) == 0;
}

enum thread_state state_at_node(const struct profile *profile, uint32_t node)
{
    for (uint32_t at = node; at != TREE_ROOT; at = tree_node(profile->tree, at).parent)
        if (is_named(profile, at, IDLE_NAME))
            return STATE_IDLE;
    return is_named(profile, node, QUEUED_NAME)   ? STATE_QUEUED
           : is_named(profile, node, UNSEEN_NAME) ? STATE_BLOCKED
                                                  : STATE_RUNNING;
}
