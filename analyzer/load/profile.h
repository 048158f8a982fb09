/* All samples of a catalog, interned in one tree, with totals by process, thread and phase.
 * Memory follows distinct stacks, not samples. Nothing here depends on the loader threads' order,
 * except the numbers of nodes and sites. */
#pragma once

#include "analyzer/load/catalog.h"
#include "analyzer/load/glimpses.h"
#include "analyzer/load/leap_counts.h"
#include "analyzer/load/selection.h"
#include "analyzer/load/sites.h"
#include "analyzer/load/tree.h"
#include "common/format/sample.h"

#define NO_PHASE_NAME "<No-phase>"

struct amounts {
    uint64_t value[MAX_COLUMNS];
};

/* How far the numbers can be trusted. Only 64-bit counters, which add up member by member. */
struct quality {
    uint64_t walks[WALK_TRUNCATED + 1];
    uint64_t unchecked_stacks; /* of those that count as WALK_WHOLE */
    uint64_t outcomes[OUTCOMES];
    uint64_t unproven_by_skid; /* of the uncertain, those that would be proven otherwise */
    uint64_t uncertain_callers, unselected_samples;
    uint64_t lost_records, throttles, damaged_blocks;
    uint64_t with_kernel, without_kernel; /* system time, where its frames were asked for */
    uint64_t branches;                    /* the entries of all branch stacks */
    /* By column, for multiplexed samples: what was counted, and what that was scaled to. */
    struct amounts counted, scaled;
    struct amounts in_step; /* by column: what ticks in step with their thread have sampled */
    struct amounts samples; /* by column: how many added to it */
    struct amounts squares; /* of their weights, only where those are very uneven */
};

/* Of all sides. */
static inline uint64_t quality_samples(const struct quality *quality)
{
    const uint64_t *walks = quality->walks;
    return walks[WALK_WHOLE] + walks[WALK_GUESSED] + walks[WALK_FAILED] + walks[WALK_TRUNCATED];
}

/* The parts of the metric wall. In the last, a thread was blocked and nothing says where. */
enum thread_state { STATE_RUNNING, STATE_QUEUED, STATE_BLOCKED, STATE_IDLE, STATE_UNSEEN, STATES };

struct thread_states {
    uint64_t time[STATES];
};

static inline uint64_t states_active(const struct thread_states *states)
{
    return states->time[STATE_RUNNING] + states->time[STATE_QUEUED] + states->time[STATE_BLOCKED];
}

struct thread_totals {
    const struct process *process;
    uint64_t key;    /* orders the threads of a process; the main one keeps it across an exec */
    uint32_t number; /* in its process, from 1; set once the profile is loaded */
    uint64_t tid;
    char name[64];
    uint64_t named_in; /* the block that the name is from: the latest wins */
    struct amounts amounts;
    struct thread_states states; /* all but the first, which is the rest of its wall */
};

/* For the thread that has that number in the image's stream. */
static inline uint64_t thread_key(const struct image *image, uint64_t number)
{
    return (uint32_t)number == 1 ? 0 : (uint64_t)image->index << 32 | (uint32_t)number;
}

/* The last that it ran. */
static inline const struct image *thread_image(const struct thread_totals *thread)
{
    const GPtrArray *images =
        thread->key ? thread->process->catalog->images : thread->process->images;
    return images->pdata[thread->key ? thread->key >> 32 : images->len - 1];
}

/* A thread that was blocked at a node. It has no padding, and is compared as bytes. */
struct waiter {
    const struct process *process;
    uint64_t thread_key, node;
};

struct process_totals {
    struct amounts amounts; /* with its share of <Unsampled> */
    struct amounts paused;
    struct amounts rest_of_run; /* in a run's first: the <Unsampled> that is no process's share */
};

struct profile {
    const struct catalog *catalog;
    struct sites sites;
    struct tree *tree;
    uint32_t jobs; /* the threads that loaded it, and that a pass over it may use */
    struct amounts total;
    struct quality quality;
    struct process_totals *processes; /* by index */
    struct amounts *images;           /* by index; without a share of <Unsampled> */
    struct glimpses glimpses;
    GHashTable *leaps;   /* from a site's number to its struct leap_counts */
    GHashTable *threads; /* a set of struct thread_totals */
    GHashTable *phases;  /* from a label to its struct amounts */
    GHashTable *waiters; /* a set of struct waiter */
    GArray *unfinished;  /* struct unfinished_sample, in no order */
};

struct observed_sample {
    const struct image *image;
    const struct sample *sample;
    uint64_t elapsed;  /* nanoseconds since the start of its run */
    const char *phase; /* or NULL */
    uint32_t column;   /* within its process's side */
    uint64_t weight;
    enum outcome outcome;
    const struct thread_totals *thread; /* which one; not its amounts */
    uint32_t node;
    uint32_t time_kind_columns; /* a bit for each that gets the weight too */
    /* In a merged experiment this is a sum of so many samples, and its times mean nothing. It is
     * 0 for a further metric of an event that has been counted. */
    uint64_t count;
    /* If it lasts: when its weight ends, like `elapsed`; and if it is unfinished, the column that
     * gets the count. Both are 0 otherwise. */
    uint64_t lasting_end;
    uint32_t unfinished_column;
    uint64_t interrupted_pc; /* where its stack was taken, in its process */
    enum thread_state state; /* STATE_RUNNING unless `column` is that of wall */
};

static inline void add_to_columns(uint64_t *values, uint32_t columns, uint64_t amount)
{
    for (; columns; columns &= columns - 1)
        values[__builtin_ctz(columns)] += amount;
}

/* Adds it to the columns of one side, as the loader has added it to the tree. */
static inline void observed_add(const struct observed_sample *observed, uint64_t *values)
{
    values[COLUMN_SAMPLES] += observed->count;
    values[observed->column] += observed->weight;
    add_to_columns(values, observed->time_kind_columns, observed->weight);
    if (observed->unfinished_column)
        values[observed->unfinished_column] += observed->count;
}

typedef void sample_observer(const struct observed_sample *sample, void *context);

struct load_options {
    struct skid_policy policy;
    enum view_mode mode;               /* for guessed callers, and the rules of languages */
    const struct selection *selection; /* NULL for all samples */
    const struct sites *sites;         /* to share and add to, or NULL */
    uint32_t jobs;                     /* loader threads; 0 for one a processor */
    site_shower *shows_kernel;         /* if set, stacks go on into the kernel: kernel_frames.h */
    bool skips_stacks;                 /* find the sites, but build no tree */
    bool skips_amounts;    /* with that: count nothing either, and take damaged blocks for sound */
    const GPtrArray *part; /* if set, only these processes are read, and nothing is balanced */
    const struct experiment *experiment; /* if set, only this one is read */
    /* If set, sees every sample, in one thread and in the order recorded. */
    sample_observer *observe;
    void *context;
};

struct profile *profile_load(const struct catalog *catalog, const struct load_options *asked);
void profile_free(struct profile *profile);

/* Its struct thread_totals, by process and number. */
GPtrArray *profile_threads(const struct profile *profile);

/* Of all its threads and sides. */
struct thread_states profile_states(const struct profile *profile);

/* A set that owns struct thread_totals, and finds them by their process and key. */
GHashTable *thread_set_new(void);

/* NULL if the set has no such thread. */
struct thread_totals *thread_set_find(GHashTable *set, const struct process *process, uint64_t key);

static inline bool selection_takes_thread(const struct selection *selection,
                                          const struct thread_totals *thread)
{
    return selection_takes_process(selection, thread->process) &&
           (!selection->threads || g_hash_table_contains(selection->threads, thread));
}

static inline void add_values(uint64_t *sum, const uint64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum[i] += values[i];
}

static inline bool are_all_zero(const uint64_t *values, size_t count)
{
    while (count && !values[count - 1])
        count--;
    return !count;
}
