#include "collector/wall/watched_thread.h"

#include "common/base/sys.h"
#include "common/format/thread_times_format.h"

#include <errno.h>

/* Less than this is left to the analyzer, which knows each thread's sums but not when they grew. */
enum { LEAST_WRITTEN_QUEUE = 4 * NS_PER_MS };

/* A thread names itself as it starts, so by a sleep of so many looks it has done that. */
enum { LOOKS_BEFORE_NAME = 8 };

/* A program may close /proc to us for a moment, as between two changes of user. */
enum { LONGEST_UNREPORTED_REFUSAL = 100 * NS_PER_MS };

/* The count of a thread's sleeps is read for each settlement, and every so many looks in case it
 * ends before the next. A few turns make no difference. */
enum { TURNS_WORTH_COUNTING = 16, LOOKS_BETWEEN_COUNTS = 16 };

/* What a thread was blocked for in so many looks that met no wait is no other wait's to make up.
 * The second number holds between two waits at one stack. */
enum { LOOKS_OF_A_BLANK = 48, LOOKS_OF_A_BLANK_IN_PHASE = 256 };

/* Few looks can prove a wait of some microseconds, so the samples of others wait for one, within
 * these limits. */
enum { MOST_DOUBTFUL = 2048, LONGEST_DOUBT = 2 * NS_PER_SECOND };

struct doubtful_sample {
    GBytes *stack;
    uint64_t end, length, detail;
};

struct wait_total {
    uint64_t caller, detail, length;
};

static uint64_t read_time(void)
{
    return (uint64_t)g_get_monotonic_time() * 1000;
}

static struct balance balance_at(const struct watched_thread *thread, uint64_t time)
{
    return (struct balance){time, thread->clocks.running, thread->clocks.queued, thread->sleeps};
}

/* A thread cannot sleep more often than it has turns. */
static void count_sleeps(struct watched_thread *thread)
{
    if (thread->clocks.turns < thread->turns_at_sleeps + TURNS_WORTH_COUNTING)
        return;
    thread->sleeps = glance_at_sleeps(&thread->glancer, thread->sleeps);
    thread->turns_at_sleeps = thread->clocks.turns;
}

static bool has_both_clocks(const struct notice *notice)
{
    return notice->flags & NOTICE_HAS_RUNNING && notice->flags & NOTICE_HAS_QUEUED;
}

static void write_reading(const struct watched_thread *thread, enum reading_occasion occasion,
                          uint32_t flags, struct balance reading)
{
    watched_image_record(
        thread->image,
        (struct process_fields){RECORD_THREAD_TIMES, 6,
                                .numbers = {thread->identity.number, occasion,
                                            flags | READING_IS_FROM_OUTSIDE, reading.time,
                                            excess(reading.running, thread->first.running),
                                            excess(reading.queued, thread->first.queued)}});
}

struct watched_thread *watched_thread_new(struct watched_image *image, const struct notice *birth,
                                          pid_t tid)
{
    struct watched_thread *thread = g_new(struct watched_thread, 1);
    *thread = (struct watched_thread){
        .image = image,
        .identity = {birth->number, birth->tid, ""},
        .glancer = {(pid_t)image->process.pid, tid, .clocks_fd = -1, .call_fd = -1},
        .wait_flag = birth->wait_flag,
        .clocks = {birth->running, birth->queued, .turns = 0},
        .totals = g_array_new(false, false, sizeof(struct wait_total)),
        .link = {.data = thread}};
    if (!has_both_clocks(birth))
        glance_at_clocks(&thread->glancer, &thread->clocks);
    count_sleeps(thread);
    thread->first = balance_at(thread, birth->time);
    thread->written_queued = thread->clocks.queued;
    thread->last_check = thread->first;
    logbook_init(&thread->logbook, birth->time, thread->first);
    if (!image->has_runtime)
        write_reading(thread, READING_FIRST, READING_HAS_QUEUED_TIME, thread->first);
    return thread;
}

static uint32_t wall_metric(const struct watched_thread *thread)
{
    return thread->image->shared->run->plan->wall_metric;
}

static struct sample sample_of(const struct watched_thread *thread, uint64_t end, uint64_t length,
                               uint64_t detail)
{
    return (struct sample){.flags = SAMPLE_HAS_SUBJECT | SAMPLE_IS_FURTHER,
                           .metric = wall_metric(thread),
                           .time = end,
                           .weight = length,
                           .subject_detail = detail};
}

static void add_to_totals(GArray *totals, struct wait_total part)
{
    for (guint i = 0; i < totals->len; i++) {
        struct wait_total *total = &g_array_index(totals, struct wait_total, i);
        if (total->caller == part.caller && total->detail == part.detail) {
            total->length += part.length;
            return;
        }
    }
    g_array_append_val(totals, part);
}

/* Those that have been proven since, and those that have ended before `time`. */
static void write_doubtful(struct watched_thread *thread, uint64_t time)
{
    if (!thread->doubtful)
        return;
    struct doubtful_sample *all = (struct doubtful_sample *)thread->doubtful->data;
    guint kept = 0;
    for (guint i = 0; i < thread->doubtful->len; i++) {
        if (all[i].end >= time && !blocked_stack_is_proven(thread->image, all[i].stack)) {
            all[kept++] = all[i];
            continue;
        }
        blocked_stack_write(thread->image, &thread->identity, all[i].stack, false,
                            sample_of(thread, all[i].end, all[i].length, all[i].detail));
        g_bytes_unref(all[i].stack);
    }
    if (!g_array_set_size(thread->doubtful, kept)->len)
        g_clear_pointer(&thread->doubtful, g_array_unref);
}

static void add_doubtful(struct watched_thread *thread, const struct wait *wait, uint64_t length)
{
    const struct doubtful_sample one = {g_bytes_ref(wait->stack), wait->end, length, wait->detail};
    if (!thread->doubtful)
        thread->doubtful = g_array_new(false, false, sizeof one);
    if (g_array_append_val(thread->doubtful, one)->len == MOST_DOUBTFUL)
        write_doubtful(thread, UINT64_MAX);
}

static void write_wait(const struct wait *wait, uint64_t length, void *context)
{
    struct watched_thread *thread = context;
    const struct blocked_stack *stack = blocked_stack_in(wait->stack);
    if (stack->is_overhead) {
        thread_builder_tally(watched_image_samples(thread->image, &thread->identity),
                             TALLY_OVERHEAD, wall_metric(thread), length);
        return;
    }
    add_to_totals(thread->totals,
                  (struct wait_total){wait->is_measured ? MAX(stack->caller, UNKNOWN_CALLER) : 0,
                                      wait->detail, length});
    if (wait->is_measured)
        return;
    if (wait->is_proven || blocked_stack_is_proven(thread->image, wait->stack))
        blocked_stack_write(thread->image, &thread->identity, wait->stack, true,
                            sample_of(thread, wait->end, length, wait->detail));
    else
        add_doubtful(thread, wait, length);
}

static void write_queued(struct watched_thread *thread, uint64_t time, uint64_t least)
{
    const uint64_t length = excess(thread->clocks.queued, thread->written_queued);
    if (length < least)
        return;
    const struct sample sample =
        sample_of(thread, time, length, wall_detail(AWAITS_CPU, NO_SYSTEM_CALL));
    thread_builder_add(watched_image_samples(thread->image, &thread->identity), &sample, NULL, 0);
    thread->written_queued = thread->clocks.queued;
}

/* The clocks of a thread that is awake lag, and so cannot correct anything. */
static void settle(struct watched_thread *thread)
{
    count_sleeps(thread);
    logbook_settle(&thread->logbook,
                   balance_at(thread, thread->logbook.is_in_wait ? thread->logbook.last_look : 0),
                   write_wait, thread);
}

static void settle_before_blank(struct watched_thread *thread)
{
    logbook_settle(&thread->logbook, thread->last_asleep, write_wait, thread);
    thread->logbook.opening.time = 0;
}

static bool still_sleeps(struct watched_thread *thread)
{
    struct thread_clocks later;
    return !glance_at_clocks(&thread->glancer, &later) &&
           clocks_stood_still(&thread->clocks, &later);
}

static bool joins_known_thread(const struct watched_thread *thread, const struct look_space *space)
{
    return thread->joined_tid &&
           g_hash_table_contains(space->inner_tids,
                                 watched_thread_key(thread->image, thread->joined_tid));
}

static enum awaited awaited_at(struct watched_thread *thread, const struct sleeper *sleeper,
                               const struct sleep_point *point, GBytes *stack,
                               struct look_space *space)
{
    thread->joined_tid = awaited_thread(point);
    if (point->call == NO_SYSTEM_CALL && glance_finds_stopped(&thread->glancer))
        return AWAITS_RESUMPTION;
    if (joins_known_thread(thread, space))
        return AWAITS_THREAD;
    return awaited_by(sleeper, point, stack, &space->sockets);
}

static void see_new_sleep(struct watched_thread *thread, struct look_space *space,
                          const struct sleep_point *point, uint64_t time, uint32_t flags)
{
    struct snapshot *memory = &space->memory;
    struct sleeper sleeper = {.image = thread->image,
                              .memory = memory,
                              .tid = thread->glancer.tid,
                              .inner_tid = (pid_t)thread->identity.tid};
    struct wait found = {0};
    snapshot_begin(memory, sleeper.tid, point->sp, &thread->pages);
    uint8_t wait_flag = 0;
    found.is_measured =
        thread->wait_flag && snapshot_read(memory, thread->wait_flag, &wait_flag, 1) && wait_flag;
    thread->slept_through_look = still_sleeps(thread);
    struct sleep_point later;
    found.was_ending =
        !thread->slept_through_look || glance_at_call(&thread->glancer, &later) || !later.pc;
    const uint32_t early_fetches = memory->fetches;
    g_autoptr(GBytes) stack = found.stack = blocked_stack_walk(&sleeper, point, &space->walk);
    snapshot_list_used(memory, &thread->pages);
    /* The flag stays set if the thread has jumped out of a measured wait. */
    found.is_measured &=
        blocked_stack_in(stack)->caller || blocked_stack_in(stack)->status != WALK_WHOLE;
    found.is_proven =
        thread->slept_through_look && (memory->fetches == early_fetches || still_sleeps(thread));
    if (found.is_proven)
        blocked_stack_prove(thread->image, stack);
    const enum awaited awaited = awaited_at(thread, &sleeper, point, stack, space);
    found.detail = wall_detail(awaited, point->call);
    if (thread->awake_looks >= LOOKS_OF_A_BLANK && !logbook_ends_in(&thread->logbook, stack))
        settle_before_blank(thread);
    logbook_see_new_sleep(&thread->logbook, time, found, flags);
    thread->doing = awaited == AWAITS_DEVICE                            ? DOING_WORK
                    : awaited == AWAITS_TIME || awaited == AWAITS_REPLY ? DOING_OUTER_WAIT
                                                                        : DOING_NOTHING;
}

static void see_same_sleep(struct watched_thread *thread, const struct look_space *space,
                           uint64_t time, uint32_t flags)
{
    if (joins_known_thread(thread, space)) /* which may have had yet to start at the first look */
        logbook_present_wait(&thread->logbook)->detail = wall_detail(AWAITS_THREAD, SYS_futex);
    struct wait present = *logbook_present_wait(&thread->logbook);
    /* A thread that is stopped in a call still shows that call. */
    if (!thread->same_looks && wall_detail_kind(present.detail) != AWAITS_RESUMPTION &&
        glance_finds_stopped(&thread->glancer)) {
        present.detail = wall_detail(AWAITS_RESUMPTION, NO_SYSTEM_CALL);
        present.was_ending = false;
        thread->joined_tid = 0;
        thread->doing = DOING_NOTHING;
        logbook_see_new_sleep(&thread->logbook, time, present, flags);
    } else {
        logbook_see_same_sleep(&thread->logbook, time, flags);
    }
    if (++thread->same_looks == LOOKS_BEFORE_NAME || (thread->is_dormant && !thread->has_name)) {
        glance_at_name(&thread->glancer, thread->present_name, sizeof thread->present_name);
        thread->has_name = true;
    }
}

static void see_refusal(struct watched_thread *thread, int error, uint64_t time)
{
    struct watched_image *image = thread->image;
    thread->refused_at = thread->refused_at ? thread->refused_at : time;
    if (time - thread->refused_at < LONGEST_UNREPORTED_REFUSAL || image->has_refused)
        return;
    image->has_refused = true;
    watched_image_record(
        image,
        (struct process_fields){RECORD_NOTE, 2, .numbers = {NOTE_BLOCKED_UNSEEN, (uint64_t)error}});
}

/* The gap before this look has a pause in it, so it goes to nobody. */
static void skip_gap(struct watched_thread *thread, uint64_t time)
{
    settle(thread);
    thread->paused_time += excess(time, thread->logbook.last_look);
    logbook_clear(&thread->logbook);
    logbook_init(&thread->logbook, time, (struct balance){0});
}

/* Notices that the thread's waits are too short to be seen from its own CPU. */
static void check_sight(struct watched_thread *thread, struct look_space *space, uint64_t time)
{
    count_sleeps(thread);
    const struct balance then = thread->last_check,
                         now = thread->last_check = balance_at(thread, time);
    const double share = (double)balance_blocked(then, now) / (double)(now.time - then.time);
    space->has_missed_waits |= now.sleeps - then.sleeps >= LOOKS_BETWEEN_COUNTS &&
                               thread->asleep_looks + 1 < share * LOOKS_BETWEEN_COUNTS / 2;
    thread->asleep_looks = 0;
}

static void see_awake(struct watched_thread *thread, uint64_t time)
{
    const struct wait *ended = logbook_present_wait(&thread->logbook);
    logbook_see_awake(&thread->logbook, time);
    if (ended)
        thread->last_asleep.time = ended->end;
    thread->slept_through_look = false;
    if (++thread->awake_looks == LOOKS_OF_A_BLANK_IN_PHASE)
        settle_before_blank(thread);
}

bool watched_thread_look(struct watched_thread *thread, struct look_space *space, uint32_t flags,
                         bool is_paused)
{
    struct thread_clocks clocks = thread->clocks;
    struct sleep_point point = {0};
    int error = glance_at_clocks(&thread->glancer, &clocks);
    const uint64_t time = read_time();
    const bool skips_gap = is_paused || thread->was_paused,
               has_slept_on = !error && !skips_gap && thread->slept_through_look &&
                              thread->logbook.is_in_wait &&
                              clocks_stood_still(&thread->clocks, &clocks),
               /* A thread that is woken stands still until it gets a CPU. That is a small part of a
                  long sleep. */
        needs_call =
            !is_paused &&
            !(has_slept_on && (thread->is_dormant || thread->same_looks > LOOKS_BEFORE_NAME));
    if (!error && needs_call)
        error = glance_at_call(&thread->glancer, &point);
    if (point.pc && !thread->image->mappings_read_at)
        watched_image_refresh(thread->image);
    if (error == ESRCH || thread->image->is_stranger)
        return false;
    if (skips_gap) {
        skip_gap(thread, time);
        thread->written_queued = clocks.queued;
    }
    thread->was_paused = is_paused;
    thread->clocks = clocks;
    if (has_slept_on && (point.pc || !needs_call)) {
        see_same_sleep(thread, space, time, flags);
        return true;
    }
    /* collect stops with the program, so that may have lasted for all the gap. */
    const struct wait *ended = logbook_present_wait(&thread->logbook);
    if (ended && wall_detail_kind(ended->detail) == AWAITS_RESUMPTION)
        logbook_see_same_sleep(&thread->logbook, time, flags);
    thread->same_looks = 0;
    thread->has_name = false;
    if (point.pc && clocks.turns) {
        see_new_sleep(thread, space, &point, time, flags);
        thread->last_asleep = balance_at(thread, time);
        thread->awake_looks = 0;
        thread->asleep_looks++;
    } else {
        see_awake(thread, time);
        thread->doing = error || is_paused ? DOING_NOTHING : DOING_WORK;
    }
    if (error || (point.pc && !clocks.turns))
        see_refusal(thread, error ? error : ENOSYS, time);
    else
        thread->refused_at = 0;
    if (++thread->changed_looks % LOOKS_BETWEEN_COUNTS == 0)
        check_sight(thread, space, time);
    write_queued(thread, time, LEAST_WRITTEN_QUEUE);
    if (thread->logbook.is_in_wait &&
        (logbook_is_due(&thread->logbook) || !thread->logbook.opening.time))
        settle(thread);
    return true;
}

bool watched_thread_waits(const struct watched_thread *thread)
{
    const struct wait *wait = logbook_present_wait(&thread->logbook);
    return wait && !blocked_stack_in(wait->stack)->is_overhead;
}

static void write_totals(struct watched_thread *thread)
{
    for (guint i = 0; i < thread->totals->len; i++) {
        const struct wait_total *total = &g_array_index(thread->totals, struct wait_total, i);
        watched_image_record(thread->image, (struct process_fields){
                                                RECORD_WAIT_TOTAL, 4,
                                                .numbers = {thread->identity.number, total->caller,
                                                            total->detail, total->length}});
    }
    g_array_set_size(thread->totals, 0);
    if (thread->paused_time)
        thread_builder_tally(watched_image_samples(thread->image, &thread->identity), TALLY_PAUSED,
                             wall_metric(thread), thread->paused_time);
    thread->paused_time = 0;
}

/* A thread that is awake keeps its waits until its clocks are exact again. */
void watched_thread_flush(struct watched_thread *thread)
{
    if (thread->logbook.is_in_wait)
        settle(thread);
    write_doubtful(thread, excess(thread->logbook.last_look, LONGEST_DOUBT));
    write_totals(thread);
}

/* Without clocks, the thread is taken to have gone on as the last look found it. */
static struct balance close_logbook(struct watched_thread *thread, const struct notice *end)
{
    struct logbook *logbook = &thread->logbook;
    const bool has_clocks = end->flags & NOTICE_HAS_RUNNING,
               has_slept_on = logbook->is_in_wait && thread->slept_through_look &&
                              (!has_clocks || end->running == thread->clocks.running);
    struct balance closing = {end->time, end->running, end->queued, thread->sleeps};
    if (!has_clocks) {
        closing = balance_at(thread, end->time);
        closing.running +=
            logbook->is_in_wait || thread->refused_at ? 0 : excess(end->time, logbook->last_look);
    }
    if (thread->was_paused)
        skip_gap(thread, end->time);
    logbook_cut(logbook, end->time);
    if (thread->awake_looks >= LOOKS_OF_A_BLANK)
        settle_before_blank(thread);
    if (has_slept_on && logbook->is_in_wait)
        logbook_see_same_sleep(logbook, end->time, logbook->last_flags);
    else
        logbook_see_awake(logbook, end->time);
    /* Its own samples know its name, unless it has taken that since its last one. */
    if (has_slept_on && thread->has_name)
        memcpy(thread->identity.name, thread->present_name, sizeof thread->present_name);
    if (has_clocks && !has_both_clocks(end))
        closing.queued = MAX(closing.queued, thread->clocks.queued);
    logbook_settle(logbook, closing, write_wait, thread);
    return closing;
}

void watched_thread_finish(struct watched_thread *thread, const struct notice *end)
{
    const bool was_seen = thread->clocks.turns;
    const struct balance closing = close_logbook(thread, end);
    write_doubtful(thread, UINT64_MAX);
    if (thread->image->samples && !thread->was_paused)
        write_queued(thread, end->time, 1);
    write_totals(thread);
    if (!thread->image->has_runtime)
        write_reading(thread, READING_AT_THREAD_END,
                      READING_HAS_QUEUED_TIME | (was_seen ? 0 : READING_IS_ROUGH), closing);
    glancer_close_files(&thread->glancer);
    logbook_clear(&thread->logbook);
    g_array_unref(thread->totals);
    g_free(thread);
}
