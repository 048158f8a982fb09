#include "analyzer/exports/wall_states.h"

#include "analyzer/load/wall.h"

const char *const thread_state_names[SHOWN_STATES] = {"running", "waiting for a CPU", "blocked",
                                                      "idle"};

enum thread_state state_at_node(const struct profile *profile, uint32_t node)
{
    for (uint32_t at = node; at != TREE_ROOT; at = tree_node(profile->tree, at).parent)
        if (tree_node(profile->tree, at).site == SITE_IDLE)
            return STATE_IDLE;
    const uint32_t site = tree_node(profile->tree, node).site;
    return site == SITE_QUEUED ? STATE_QUEUED : site == SITE_UNSEEN ? STATE_BLOCKED : STATE_RUNNING;
}
