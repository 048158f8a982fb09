#include "analyzer/load/thread_times.h"

#include "analyzer/load/lives.h"
#include "common/host/containers.h"

const char *const timing_names[TIMINGS] = {"measured", "brief", "estimated", "partial"};

void thread_times_add(struct thread_times *sum, const struct thread_times *part)
{
    if (sum->elapsed + part->elapsed < sum->elapsed) /* only in a forged experiment */
        return;
    sum->elapsed += part->elapsed;
    sum->running += part->running;
    sum->queued += part->queued;
    sum->lacks_running |= part->lacks_running;
    sum->lacks_queued |= part->lacks_queued;
    sum->is_from_outside |= part->is_from_outside;
    sum->timing = MAX(sum->timing, part->timing);
}

/* The clocks are read one after the other, so the parts may come to a little more than the whole.
 */
static void add_span(struct thread_times *times, uint64_t elapsed, uint64_t running,
                     uint64_t queued)
{
    running = MIN(running, elapsed);
    thread_times_add(times, &(struct thread_times){.elapsed = elapsed,
                                                   .running = running,
                                                   .queued = MIN(queued, elapsed - running)});
}

static void add_between(struct thread_times *times, const struct reading *from,
                        const struct reading *to)
{
    const bool never_slept = to->flags & READING_NEVER_SLEPT,
               has_queued = from->flags & to->flags & READING_HAS_QUEUED_TIME;
    add_span(times, excess(to->time, from->time), excess(to->running, from->running),
             never_slept  ? UINT64_MAX
             : has_queued ? excess(to->queued, from->queued)
                          : 0);
    times->lacks_queued |= !never_slept && !has_queued;
    times->is_from_outside |= to->flags & READING_IS_FROM_OUTSIDE;
    if (to->flags & READING_IS_ROUGH)
        times->timing = MAX(times->timing, TIMING_BRIEF);
}

/* The threads of one process, an image at a time. */
struct walk {
    const struct profile *profile;
    const struct process *process;
    GHashTable *times;     /* from struct thread_totals to struct thread_times */
    uint64_t birth;        /* of the process, or 0 */
    struct reading leader; /* the first thread's last reading in the image before */
};

/* When an image that recorded no end was last alive, or 0 if nobody saw that. */
static uint64_t time_of_death(const struct walk *walk, guint image_number)
{
    const struct process *process = walk->process;
    if (image_number + 1 < process->images->len)
        return ((const struct image *)process->images->pdata[image_number + 1])->stream->start_time;
    if (process_is_waited_for(process) && walk->birth)
        return walk->birth + process->run->summary.elapsed;
    return process->death_time;
}

/* A thread takes a reading whenever it has run for long, so what its samples show beyond the last
 * one is little. It waited for a CPU as much as before, and the rest of the time it was blocked. */
static void add_last_moments(struct thread_times *times, const struct thread_totals *thread,
                             uint64_t elapsed)
{
    const uint32_t user = process_column(thread->process,
                                         thread->process->catalog->column_of[MEANS_USER_TIME]),
                   system = process_column(thread->process,
                                           thread->process->catalog->column_of[MEANS_SYSTEM_TIME]);
    const uint64_t *sampled = thread->amounts.value;
    const uint64_t running =
        user && system ? excess(sampled[user] + sampled[system], times->running) : 0;
    add_span(
        times, elapsed, running,
        times->running
            ? (uint64_t)MIN((unsigned __int128)running * times->queued / times->running, elapsed)
            : 0);
    times->timing = MAX(times->timing, TIMING_ESTIMATED);
}

static void take_life(struct walk *walk, guint image_number, const struct life *life)
{
    const struct image *image = walk->process->images->pdata[image_number];
    const struct reading *first = &life->first, *last = &life->last;
    struct thread_totals *thread =
        thread_set_find(walk->profile->threads, walk->process, thread_key(image, first->number));
    if (!thread)
        return;
    struct thread_times *times = g_hash_table_lookup(walk->times, thread);
    if (!times)
        g_hash_table_insert(walk->times, thread, times = g_new0(struct thread_times, 1));
    /* A thread's clocks start before the runtime does, and go on through its own exec. */
    if (first->number != 1 || !image_number)
        add_span(times, first->running + first->queued, first->running, first->queued);
    else if (walk->leader.occasion == READING_AT_OWN_EXIT)
        add_between(times, &walk->leader, first);
    add_between(times, first, last);
    if (last->occasion == READING_AT_THREAD_END ||
        (last->occasion >= READING_AT_OWN_EXIT && image->stream->has_ended))
        return;
    /* Only the clock's samples make sure that a running thread takes readings. */
    if (!process_column(walk->process, walk->process->catalog->column_of[MEANS_USER_TIME]))
        times->lacks_running = times->lacks_queued = true;
    const uint64_t death =
        image->stream->has_ended ? image->stream->end_time : time_of_death(walk, image_number);
    const uint64_t last_seen = death ? death : walk->process->run->last_heartbeat;
    if (last_seen)
        add_last_moments(times, thread, excess(last_seen, last->time));
    if (!death)
        times->timing = TIMING_PARTIAL;
}

static void take_process(struct walk *walk)
{
    for (guint i = 0; i < walk->process->images->len; i++) {
        g_autoptr(GHashTable) lives = lives_in(walk->process->images->pdata[i]);
        const struct life *leader = g_hash_table_lookup(lives, GUINT_TO_POINTER(1));
        if (leader && !i)
            walk->birth = excess(leader->first.time, leader->first.running + leader->first.queued);
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, lives);
        for (void *life; g_hash_table_iter_next(&iterator, NULL, &life);)
            take_life(walk, i, life);
        walk->leader = leader ? leader->last : (struct reading){0};
    }
}

GHashTable *thread_times_of(const struct profile *profile)
{
    GHashTable *times = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const GPtrArray *processes = profile->catalog->processes;
    for (guint i = 0; i < processes->len; i++)
        take_process(
            &(struct walk){.profile = profile, .process = processes->pdata[i], .times = times});
    return times;
}
