/* One perf event of one thread: opens it, weighs its overflows and steers its period.
 *
 * A counter's sample weighs what the counter gained since the last one, so totals follow the
 * kernel's even if an overflow is late. The clock counts kernel time too, so its sample weighs one
 * period. Periods are drawn anew every few samples, around a mean that is given or automatic.
 * With a given mean the first is cut to a random length but weighs a whole one: threads shorter
 * than a period are then sampled in proportion. */
#pragma once

#include "collector/protocol/control.h"
#include "collector/protocol/ring.h"
#include "common/format/sample.h"

struct source {
    const struct source_settings *settings;
    struct ring ring; /* its header is NULL unless the source is open */
    int fd;           /* -1 if the period needs no more changes, or if none could be kept */
    void *companion;  /* a page of that event, which keeps it alive; or NULL */
    pid_t tid;
    uint64_t id;
    uint64_t bias; /* of a watched variable's file */
    uint64_t mean_period, period, seed;
    uint32_t draws, samples_since_draw;
    uint64_t first_period; /* non-zero until the first overflow */
    uint64_t first_due;    /* the thread's CPU time when the clock's first overflow is due */
    /* These go on counting when the event is replaced. `base` is where the present one began. */
    struct counter_reading base, last, window_start;
    uint64_t sampled, kept; /* what its samples have weighed, and those of the wanted operation */
    uint32_t window_samples;
    bool follows_loss;
    bool has_final; /* see source_rest.h */
    struct counter_reading final;
};

/* What a source yields: a sample without its stack and time, or an amount that has none. */
struct source_event {
    bool is_sample;
    struct sample sample;
    enum tally_kind tally;
    uint64_t amount;
    struct branch branches[RING_MOST_BRANCHES]; /* what the sample points to */
};

/* Opens it for the calling thread, `tid`; stopped, if a descriptor is kept. Returns 0 or an error
 * number. */
int source_open(struct source *source, const struct source_settings *settings, pid_t tid,
                uint64_t random);

/* Starts counting. `cpu_time` is the thread's. */
void source_start(struct source *source, uint64_t cpu_time);

/* Takes the next event, if any. For a sample, `amount` is what lost records leave unexplained. */
bool source_next(struct source *source, struct source_event *event);

/* Lengthens the period of a source that our own handler keeps overflowing. False if it cannot. */
bool source_back_off(struct source *source);

/* With its `base`, a reading of the present event becomes one of the source's whole life. */
static inline struct counter_reading readings_add(struct counter_reading a,
                                                  struct counter_reading b)
{
    return (struct counter_reading){a.count + b.count, a.time_enabled + b.time_enabled,
                                    a.time_running + b.time_running};
}

/* False without a descriptor. Any thread may call it. */
bool source_read(const struct source *source, struct counter_reading *reading);

void source_close(struct source *source);

/* Stops it, and keeps what it has counted towards its next sample where that can be done. */
void source_pause(struct source *source);

/* Runs a paused or closed one again, with a new mean period. Returns 0 or an error number. */
int source_resume(struct source *source, uint64_t mean_period);

/* From now on no thread unmaps a ring, so the exiting one can read their headers. */
void sources_keep_rings(void);

/* In a forked child, which inherits the descriptor but not the ring. */
void source_forget(struct source *source);
