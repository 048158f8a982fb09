/* One thread under watch: looks at it, and writes what they find to its image's companion. */
#pragma once

#include "collector/protocol/notices.h"
#include "collector/wall/awaited.h"
#include "collector/wall/logbook.h"

/* What the looks at all threads share. It is large, and zero to begin with. */
struct look_space {
    struct snapshot memory;
    struct walk_space walk;
    struct sockets sockets;
    bool has_missed_waits;  /* most of some thread's; the caller clears it */
    GHashTable *inner_tids; /* of the threads under watch: see watched_thread_key */
};

/* What the last look found, as far as that matters to other threads. */
enum doing { DOING_NOTHING, DOING_WORK, DOING_OUTER_WAIT };

struct watched_thread {
    struct watched_image *image;
    struct thread_identity identity; /* as its stream has it, but without a name */
    struct glancer glancer;
    uint64_t wait_flag;
    struct page_list pages;
    struct logbook logbook;
    struct balance first;             /* only for a thread without the runtime */
    struct thread_clocks clocks;      /* at the last look */
    uint64_t sleeps, turns_at_sleeps; /* their count, and its turns when that was read */
    bool slept_through_look;
    bool was_paused, has_name;
    char present_name[THREAD_NAME_SIZE]; /* if `has_name`: as of its present sleep */
    uint32_t same_looks;                 /* in a row, that have found it in one sleep */
    uint32_t changed_looks;              /* all the others */
    uint32_t awake_looks;                /* in a row */
    struct balance last_asleep;          /* as of the end of the last wait that was seen */
    struct balance last_check;           /* of whether its waits are seen */
    uint32_t asleep_looks;               /* since then */
    enum doing doing;
    uint32_t joined_tid; /* that its present sleep may be a join of, or 0 */
    uint64_t written_queued, paused_time;
    uint64_t refused_at; /* since when /proc has been closed to us, or 0 */
    GArray *totals;      /* struct wait_total, which are yet to be written */
    GArray *doubtful;    /* samples whose stacks may yet be proven; or NULL */

    /* The roster's. */
    GQueue *queue;
    GList link;
    bool is_dormant, may_be_dormant;
    uint64_t gone_at;
};

static inline void *watched_thread_key(const struct watched_image *image, uint32_t inner_tid)
{
    return GSIZE_TO_POINTER((uint64_t)image->process.stream.number << 32 | inner_tid);
}

/* `tid` is the ID that we know it by. */
struct watched_thread *watched_thread_new(struct watched_image *image, const struct notice *birth,
                                          pid_t tid);

/* `flags` are the enum wall_flag that hold for it. False if it has gone. */
bool watched_thread_look(struct watched_thread *thread, struct look_space *space, uint32_t flags,
                         bool is_paused);

/* Writes what is known of it so far. */
void watched_thread_flush(struct watched_thread *thread);

/* The same, for a thread that has ended or is let go; and frees it. */
void watched_thread_finish(struct watched_thread *thread, const struct notice *end);

/* Whether the last look found it in a wait that is the program's, and not the runtime's. */
bool watched_thread_waits(const struct watched_thread *thread);
