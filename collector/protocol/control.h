/* The page that collect shares with every process of one run: settings in, news and trouble out.
 *
 * It is a file in the experiment, so that processes which outlive collect still find it. It is no
 * part of the format: only a runtime of the same build reads it. A process that has dropped its
 * privileges can still write to it, so it holds no path and no secret. */
#pragma once

#include "collector/protocol/notices.h"
#include "collector/protocol/places.h"
#include "collector/protocol/wrappers.h"
#include "common/format/format.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Not a real-time signal, so it cannot pile up; and ignored by default, so one that is left pending
 * across an exec or a reset of handlers harms nothing. */
#define SAMPLE_SIGNAL SIGURG
/* For a process that has a use of its own for that one. The kernel never sends it, but it is fatal
 * by default, so it is only the second choice. */
#define SPARE_SIGNAL SIGSTKFLT

enum {
    CONTROL_REVISION = 11,
    MAX_SOURCES = 24,
    IBS_PERIOD_STEP = 16,
    NEWS_SLOTS = 1024,
    METRIC_USER = 0, /* these two exist whenever the clock is sampled */
    METRIC_SYSTEM = 1,
};

enum { LIMIT_OF_TRACE = 1, LIMIT_OF_WATCH = 2, LIMIT_OF_BRIEF_WATCH = 4, LIMIT_OF_RUN = 8 };
enum { NEWS_NONE, NEWS_POSTED, NEWS_AWAITED };

/* One perf event that each thread opens. A metric may have several. */
struct source_settings {
    struct perf_event_attr attr;
    uint32_t metric;
    bool is_clock;
    bool keeps_branches;      /* the whole branch stack, and not only its newest entry */
    uint64_t target_interval; /* nanoseconds between samples, or 0 for a fixed period */
    uint64_t least_period;
    /* For a watchpoint, attr.bp_addr is an address in this file. */
    uint64_t watched_device, watched_inode;
    /* The rest is for hardware events. */
    uint64_t companion; /* see event_opening.h */
    uint8_t core_type;  /* its place among a hybrid CPU's */
    bool
        misses_cores; /* its metric has no source on some core type, so a rest is no multiplexing */
    bool is_precise;  /* a record that is flagged as exact is of the guilty instruction */
    bool is_precision_fixed; /* by the user */
    bool is_steady;          /* cycles or instructions, which skid only moves along */
    /* AMD's instruction-based sampling. It counts in the kernel too, and takes only multiples of
     * IBS_PERIOD_STEP. It samples every kind of operation, of which one may be wanted. */
    bool is_ibs;
    uint8_t wanted_operation; /* a PERF_MEM_OP_ bit, or 0 for all */
};

static inline bool is_hardware_event(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_BREAKPOINT;
}

/* Makes it imprecise, if that costs little: a later instruction is as fair a sample of a steady
 * event. At precision 1 it would change what the metric's PCs mean. */
static inline void source_forgo_precision(struct source_settings *source)
{
    if (source->is_steady && !source->is_precision_fixed && source->attr.precise_ip > 1) {
        source->attr.precise_ip = 0;
        source->is_precise = false;
    }
}

/* The nearest that the hardware takes, and no shorter. */
static inline uint64_t source_legal_period(const struct source_settings *source, uint64_t period)
{
    return source->is_ibs ? (period + IBS_PERIOD_STEP - 1) / IBS_PERIOD_STEP * IBS_PERIOD_STEP
                          : period;
}

/* One hardware metric in all the run's young threads: see runtime/multiplexing.h. */
struct counted_so_far {
    _Atomic uint64_t counted, scaled, time_enabled, time_running;
};

struct control {
    uint32_t revision;

    /* What each sample reads comes first, on one page. */
    uint64_t clock_period; /* nanoseconds, or 0 */
    uint64_t tick_length;  /* the kernel's, in nanoseconds */
    bool has_timer;
    bool follows_children;
    atomic_bool is_watched; /* for the metric wall, so `notices` has a reader */
    bool has_data_addresses;
    bool has_java_stacks, has_javascript_stacks, has_python_stacks;
    bool is_multiplexed; /* as far as collect could tell beforehand */
    uint32_t source_count;
    uint64_t record_from, record_until; /* on the monotonic clock */
    int32_t toggle_signal;
    atomic_bool is_paused;
    _Atomic uint64_t last_toggle_time;
    uint64_t trap_cost;     /* of a watched access, in nanoseconds; 0 to watch without rests */
    uint64_t most_mappings; /* that the kernel allows a process */
    struct wrapper_settings wrappers;
    struct source_settings sources[MAX_SOURCES];

    struct file_view files;        /* collect's */
    atomic_uint broker_life;       /* has a bit of FUTEX_TID_MASK while collect answers requests */
    atomic_bool has_collect_ended; /* though the broker may still lend files */
    atomic_int starts_under_way;   /* of programs whose runtime has yet to mark its presence */

    atomic_uint stream_count;
    /* A process marks the slot of its stream and sets the futex when it has mapped something. */
    atomic_uint news_futex;
    atomic_bool has_news[NEWS_SLOTS];
    _Atomic uint64_t trace_bytes; /* that the processes have asked to add to their traces */
    /* what traps took, beyond their share, of threads that had no turns */
    _Atomic uint64_t brief_overdraft;
    atomic_uint limit_futex;            /* a bit for each limit that has been reached */
    _Atomic uint64_t exact_allocations; /* that processes have claimed */
    struct counted_so_far counted[MAX_METRICS];
    /* Trouble that no stream could hold. */
    _Atomic uint64_t lost_samples;
    _Atomic uint64_t notes[NOTE_KINDS]; /* 0, or an error number plus one */
    struct notices notices; /* last, since the file has room for it only while `is_watched` */
};

enum { UNWATCHED_CONTROL_SIZE = offsetof(struct control, notices) };

static inline bool control_is_paused(const struct control *control, uint64_t now)
{
    return control->is_paused || now < control->record_from || now >= control->record_until;
}

/* A signal to a process group reaches collect and every process, and must count once. */
static inline void control_toggle(struct control *control, uint64_t now, bool is_own_signal)
{
    const uint64_t same_signal_window = 20000000;
    const uint64_t last = atomic_exchange(&control->last_toggle_time, now);
    if (is_own_signal || (now > last && now - last > same_signal_window))
        control->is_paused = !control->is_paused;
}
