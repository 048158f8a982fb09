/* The processes that were running already when a subject was probed. Those that start later inherit
 * their parents' probes, and need no place here. Sized for thousands. */
#pragma once

#include "collector/outside/probes.h"

enum membership {
    MEMBER_PROBED,
    MEMBER_ENDED,
    MEMBER_DENIED,
    MEMBER_FOREIGN,      /* of another architecture */
    MEMBER_UNAFFORDABLE, /* its probes would take the last file descriptors */
};

struct member {
    pid_t pid;
    enum membership state;
    uint64_t described_at; /* 0 until its stream has begun */
    uint32_t stream;
    int map; /* the perf map that it had written by then, or -1 */
};

struct family {
    GPtrArray *members; /* struct member: the heads, and then parents before their children */
    GHashTable *by_pid;
    bool has_children; /* else it is only the heads */
};

/* Probes the heads, an array of distinct pid_t, and those of their descendants that it can. NULL if
 * a head cannot be probed. */
struct family *family_probe(struct probes *probes, const GArray *heads, bool has_children,
                            GError **error);

/* Accepts NULL. */
void family_free(struct family *family);

/* Probes the descendants that are no members yet, and returns whether there were any. One that has
 * inherited probes gets a second set, which probes_event_of sorts out. */
bool family_extend(struct family *family, struct probes *probes);

/* NULL if it is none. */
const struct member *family_member(const struct family *family, pid_t pid);

/* Of pid_t: the members in that state. */
GArray *family_select(const struct family *family, enum membership state);

/* Whether all the members that were running could be probed. */
bool family_is_whole(const struct family *family);

/* Begins the member's stream, from what /proc says now. */
void member_describe(struct member *member, struct tasks *tasks);
