#include "collector/wall/watcher.h"

#include "collector/outside/originals.h"
#include "collector/wall/pace.h"
#include "collector/wall/placement.h"
#include "collector/wall/roster.h"
#include "common/base/jitter.h"
#include "common/base/sys.h"

#include <errno.h>
#include <linux/futex.h>

/* Notices must be read before their ring is full, however rare the rounds are. */
enum { LONGEST_NAP = 20 * NS_PER_MS, SHORTEST_DORMANT_GAP = 8 * NS_PER_MS };

/* A watcher that has had to wait for a CPU gets it when a thread blocks, and so would see only the
 * first of several waits. It then tries again, so many times. */
enum { LATENESS = 300000, MOST_RETRIES = 3 };

enum { FIRST_FLUSH = 500 * NS_PER_MS, RAREST_FLUSH_SECONDS = 10 };

struct watcher {
    struct roster roster;
    struct pace pace;
    struct placement placement;
    GThread *thread;
    atomic_uint must_stop;
    uint64_t start_time, flush_time, end_time;
};

static uint64_t cpu_time(void)
{
    return sys_clock(CLOCK_THREAD_CPUTIME_ID);
}

static uint64_t read_time(struct watcher *self)
{
    return self->roster.shared.tasks.now = (uint64_t)g_get_monotonic_time() * 1000;
}

static void nap_until(struct watcher *self, uint64_t time)
{
    const struct timespec until = {(time_t)(time / NS_PER_SECOND), (long)(time % NS_PER_SECOND)};
    SYS(SYS_futex, &self->must_stop, FUTEX_WAIT_BITSET_PRIVATE, false, &until, NULL,
        FUTEX_BITSET_MATCH_ANY);
}

static bool look_at_active(struct watcher *self)
{
    struct roster *roster = &self->roster;
    bool saw_change = false;
    for (guint left = roster->active.length; left && !self->must_stop; left--) {
        read_time(self);
        saw_change |= roster_look(roster, g_queue_peek_head(&roster->active));
    }
    return saw_change;
}

/* Returns the CPU time that it took. */
static uint64_t look_at_dormant(struct watcher *self)
{
    struct roster *roster = &self->roster;
    uint64_t total = 0;
    while (self->pace.dormant_credit > 0) {
        /* The newest first: one that has long gone unseen has probably slept, and loses nothing. */
        struct watched_thread *newcomer = g_queue_peek_tail(&roster->newcomers),
                              *thread = newcomer ? newcomer : g_queue_peek_head(&roster->dormant);
        if (!thread ||
            (!newcomer && read_time(self) < thread->logbook.last_look + SHORTEST_DORMANT_GAP))
            break;
        const uint64_t start = cpu_time();
        const bool found_news = roster_look(roster, thread);
        const uint64_t cost = cpu_time() - start;
        pace_charge_dormant(&self->pace, cost, found_news);
        total += cost;
    }
    return total;
}

/* A flush costs a record or two for each thread, so they grow rarer as the run goes on. */
static void flush_if_due(struct watcher *self, uint64_t now)
{
    if (now < self->flush_time)
        return;
    roster_flush(&self->roster);
    self->flush_time = now + CLAMP(now - self->start_time, FIRST_FLUSH,
                                   RAREST_FLUSH_SECONDS * (uint64_t)NS_PER_SECOND);
}

static void *work(void *state)
{
    struct watcher *self = state;
    originals_survive_truncation();
    placement_begin(&self->placement);
    uint64_t due = read_time(self), charged = cpu_time();
    for (int retries = 0; !self->must_stop;
         nap_until(self, MIN(due, read_time(self) + LONGEST_NAP))) {
        const uint64_t now = read_time(self);
        roster_read_notices(&self->roster);
        if (now + 1000 < due) /* the clock's unit */
            continue;
        if (now > due + LATENESS && retries++ < MOST_RETRIES) {
            due = now + jitter_next(&self->pace.seed) % self->pace.interval;
            continue;
        }
        retries = 0;
        const bool saw_change = look_at_active(self);
        charged += look_at_dormant(self);
        placement_review(&self->placement, self->roster.space->has_missed_waits, now);
        self->roster.space->has_missed_waits = false;
        flush_if_due(self, now);
        const uint64_t cost = cpu_time() - charged;
        charged += cost;
        const bool is_crowded =
            self->roster.workers >= (uint32_t)CPU_COUNT(&self->placement.allowed);
        due = pace_next_round(&self->pace, read_time(self), cost, saw_change, is_crowded);
    }
    return NULL;
}

struct watcher *watcher_start(const struct live_run *recorded, struct archivist *archivist)
{
    if (!recorded->plan->wall_interval || !recorded->control->is_watched)
        return NULL;
    struct watcher *self = g_new0(struct watcher, 1);
    roster_init(&self->roster, recorded, archivist);
    self->start_time = read_time(self);
    self->flush_time = self->start_time + FIRST_FLUSH;
    self->pace =
        (struct pace){recorded->plan->wall_interval, self->start_time, .seed = self->start_time};
    self->thread = g_thread_try_new("watcher", work, self, NULL);
    if (!self->thread)
        recorded->control->notes[NOTE_NO_WATCHER] = EAGAIN + 1;
    return self;
}

void watcher_stop(struct watcher *self)
{
    if (!self)
        return;
    self->end_time = sys_clock(CLOCK_MONOTONIC);
    self->must_stop = true;
    SYS(SYS_futex, &self->must_stop, FUTEX_WAKE_PRIVATE, 1);
    if (self->thread)
        g_thread_join(self->thread);
}

void watcher_finish(struct watcher *self, bool has_survivors)
{
    if (!self)
        return;
    const struct live_run *recorded = self->roster.shared.run;
    recorded->control->is_watched = false;
    read_time(self);
    roster_read_notices(&self->roster);
    roster_finish(&self->roster, self->end_time);
    if (self->roster.shared.folder.error)
        recorded->control->notes[NOTE_CANNOT_WRITE] =
            (uint64_t)self->roster.shared.folder.error + 1;
    /* The file stays in the experiment. A survivor may be in the midst of a notice. */
    if (!has_survivors)
        SYS(SYS_ftruncate, recorded->control_fd, UNWATCHED_CONTROL_SIZE);
    g_free(self);
}
