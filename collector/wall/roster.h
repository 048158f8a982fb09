/* The threads under watch, kept up to date from the run's notices.
 *
 * An *active* thread is looked at in every round. Where there are many, those that have long been
 * in one sleep become *dormant*, and take turns. */
#pragma once

#include "collector/wall/watched_thread.h"

struct roster {
    struct watched_run shared;
    struct look_space *space;
    GQueue active, dormant;               /* the latter in the order of their turns */
    GQueue newcomers;                     /* dormant, and yet to be looked at */
    GQueue gone;                          /* whose notices may yet say when they ended */
    uint32_t workers, outer_waits;        /* the active threads that are doing those */
    uint32_t kept_files, most_kept_files; /* the threads that have theirs open */
    uint32_t own_namespace;
    uint64_t next_notice, stuck_since;
};

/* `recorded` must outlive it. `archivist` may be NULL. */
void roster_init(struct roster *roster, const struct live_run *recorded,
                 struct archivist *archivist);

/* Lets go of every thread as of `end`, and completes the companions. */
void roster_finish(struct roster *roster, uint64_t end);

void roster_read_notices(struct roster *roster);

/* Looks at the thread, and moves it to the end of the queue in which it now belongs. Returns
 * whether it has begun or ended a sleep since the last look. */
bool roster_look(struct roster *roster, struct watched_thread *thread);

void roster_flush(struct roster *roster);
