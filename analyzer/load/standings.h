/* Tells idle from slow: whether a wait holds anything up, or its thread merely has nothing to do.
 *
 * That depends on what is waited for, on what the other threads did meanwhile, and on the thread's
 * *standing*, which is whether anything waits for it in turn. docs/guide/wall.md lists the rules.
 */
#pragma once

#include "analyzer/load/measured_waits.h"
#include "analyzer/load/purposes.h"
#include "common/format/wall_format.h"

enum rank {
    RANK_BACKGROUND, /* it lasts as long as its process or parent, and nothing waits for it */
    RANK_AWAITED,    /* it finishes a task, or the leader waits while it lives */
    RANK_LEADER,     /* a program ends when this thread does, and somebody waits for that */
};

struct standing {
    enum rank rank;
    uint64_t start, end;             /* of its life in this image */
    bool ends_itself;                /* and not with its process, as far as is known */
    bool may_be_awaited;             /* it was killed while the leader joined it or another */
    bool has_children;               /* its process has, that were recorded */
    uint64_t running;                /* its CPU time */
    uint64_t awaited[AWAITED_KINDS]; /* how long, in all */
    struct measured_waits measured;
};

/* Gives each image of a run with the metric wall its `standings`. */
void standings_find(struct catalog *catalog);

/* Never NULL. */
const struct standing *standing_of(const struct image *image, uint64_t thread_number);

bool wait_is_idle(const struct standing *standing, uint64_t detail, enum wait_purpose purpose);

/* Whether any thread of the catalog has waited for requests or input, or was mostly stopped. */
bool standings_show_service(const struct catalog *catalog);
