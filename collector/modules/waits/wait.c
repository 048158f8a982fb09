#include "collector/modules/waits/wait.h"

#include "collector/modules/waits/lock_places.h"
#include "collector/modules/waits/weights.h"
#include "collector/restarts/calls.h"
#include "collector/runtime/thread.h"

struct wait_switches waits_on;

static THREAD_LOCAL struct {
    const struct wait *announced; /* whose frame may be gone */
    struct wait copy;             /* of it */
    uint64_t waited;              /* in all, so that a wait can leave out those within it */
} own;

/* The samples of one event. */
struct batch {
    struct sample samples[3];
    size_t count;
};

static void add(struct batch *batch, enum wrapper_metric metric, uint64_t weight, uint64_t subject,
                uint64_t detail)
{
    if (weight)
        batch->samples[batch->count++] =
            (struct sample){.flags = SAMPLE_HAS_SUBJECT,
                            .metric = runtime.control->wrappers.metric[metric],
                            .weight = weight,
                            .subject = subject,
                            .subject_detail = detail};
}

static void add_bytes(struct batch *batch, struct moved read, struct moved written)
{
    add(batch, WRAPPED_IO_READ, read.bytes, read.file, 0);
    add(batch, WRAPPED_IO_WRITTEN, written.bytes, written.file, 0);
}

static void add_time(struct batch *batch, const struct wait *wait, uint64_t time)
{
    const struct wrapper_settings *settings = &runtime.control->wrappers;
    if (wait->is_io) {
        add(batch, WRAPPED_IO_WAIT, weights_choose(SERIES_IO, time, settings->io_threshold).time,
            wait->subject, 0);
        return;
    }
    const struct weights weights = weights_choose(SERIES_LOCKS, time, settings->lock_threshold);
    const uint64_t detail = wait->detail % (1U << LOCK_HOLDER_SHIFT);
    add(batch, WRAPPED_SYNC_WAIT, weights.time, wait->subject, detail);
    add(batch, WRAPPED_SYNC_COUNT, weights.count, wait->subject, detail);
}

/* Its weight is the most that it can come to, if -t gives an end. */
static __attribute__((noinline)) void announce(struct wait *wait)
{
    const struct control *control = runtime.control;
    const uint64_t start = wait->start > control->record_from ? wait->start : control->record_from;
    struct sample sample = {
        .flags = SAMPLE_HAS_SUBJECT,
        .metric = control->wrappers.metric[wait->is_io ? WRAPPED_IO_WAIT : WRAPPED_SYNC_WAIT],
        .time = start,
        .weight = control->record_until == UINT64_MAX ? 0 : control->record_until - start,
        .subject = wait->subject,
        .subject_detail = wait->detail | overtaken_tags << HELD_TAGS_SHIFT};
    recorder_begin(&wait->call, wait->call.function, &sample);
    wait->is_announced = wait->call.seal != 0;
    if (wait->counts_blocking_only) /* afterwards, since our own writing may block */
        wait->start = blocking_prepare(&wait->reading, recorder_now());
    if (wait->is_announced) {
        own.copy = *wait;
        atomic_signal_fence(memory_order_seq_cst);
        own.announced = wait;
    }
}

/* Leaves out what came before recording began, or after it ended. */
static uint64_t clip(struct wait *wait, uint64_t time)
{
    const struct control *control = runtime.control;
    uint64_t from = control->record_from;
    if (wait->was_paused) /* the program's own switch leaves no time, and then nothing counts */
        from = control->last_toggle_time > wait->start ? control->last_toggle_time : wait->end;
    if (wait->end >= control->record_until && wait->start < control->record_until)
        wait->end = control->record_until - 1;
    wait->is_measured = !runtime_is_paused(wait->end);
    from = from > wait->start ? from : wait->start;
    const uint64_t most = wait->is_measured && wait->end > from ? wait->end - from : 0;
    return time < most ? time : most;
}

static uint64_t measure(struct wait *wait)
{
    wait->end = recorder_now();
    if (wait->contention)
        contention_leave(wait->contention, wait->end);
    uint64_t time = wait->end - wait->start;
    if (wait->counts_blocking_only)
        time = blocking_measure(&wait->reading, time);
    else
        blocking_forget();
    const uint64_t within = own.waited - wait->waited_before;
    time = excess(time, within);
    own.waited += time;
    if (current_thread)
        current_thread->times.is_in_measured_wait = own.announced; /* one that this was within */
    return clip(wait, time);
}

/* Without a call, it is the one that the thread did not return from. */
static __attribute__((noinline)) void record(struct wait *wait, struct call *call, uint64_t time,
                                             struct moved read, struct moved written)
{
    struct batch batch;
    batch.count = 0;
    add_time(&batch, wait, time);
    add_bytes(&batch, read, written);
    batch.samples[0].time = wait->end;
    if (wait->is_announced)
        recorder_finish(call, batch.samples, batch.count);
    else if (batch.count)
        recorder_write(wait->call.function, batch.samples, batch.count);
}

static void end_announced(void)
{
    own.announced = NULL;
    struct wait wait = own.copy;
    record(&wait, NULL, measure(&wait), NOTHING_MOVED, NOTHING_MOVED);
}

void wait_end_abandoned(bool is_ending)
{
    if (own.announced &&
        (is_ending || recorder_is_abandoned(&own.announced->call, __builtin_frame_address(0))))
        end_announced();
}

static bool prepare(struct wait *wait, const void *function, bool is_on)
{
    const bool is_measured = is_on && runtime_is_recording();
    if (is_measured && own.announced && recorder_is_abandoned(&own.announced->call, &wait->call))
        end_announced();
    if (is_measured && runtime.has_hardware_counters)
        function = restarts_function_behind(function);
    *wait = (struct wait){
        .is_measured = is_measured, .waited_before = own.waited, .call.function = function};
    return is_measured;
}

static void start_clock(struct wait *wait)
{
    if (current_thread)
        current_thread->times.is_in_measured_wait = true;
    wait->start = recorder_now();
    wait->was_paused = runtime.is_paused || runtime.control->is_paused;
}

void wait_for_lock(struct wait *wait, const void *function, enum lock_kind kind, const void *lock,
                   pid_t holder)
{
    if (!prepare(wait, function, waits_on.locks))
        return;
    wait->subject = (uintptr_t)lock;
    wait->detail = lock_detail(kind, lock_place(lock), (uint32_t)holder);
    wait->counts_blocking_only = kind == LOCK_JOIN; /* which cannot be tried first */
    start_clock(wait);
    announce(wait);
}

void wait_for_mutex(struct wait *wait, const void *function, const pthread_mutex_t *mutex)
{
    if (!prepare(wait, function, waits_on.locks))
        return;
    const enum data_place place = lock_place(mutex);
    start_clock(wait);
    /* First, so that any later holder sees that it is overtaking us. */
    wait->contention = contention_join(mutex, wait->start);
    wait->subject = (uintptr_t)mutex;
    wait->detail = lock_detail(LOCK_MUTEX, place,
                               (uint32_t)__atomic_load_n(&mutex->__data.__owner, __ATOMIC_SEQ_CST));
    announce(wait);
}

void wait_for_file(struct wait *wait, const void *function, uint64_t subject, bool is_quick)
{
    if (!prepare(wait, function, waits_on.io))
        return;
    wait->is_io = wait->counts_blocking_only = true;
    wait->subject = subject;
    start_clock(wait);
    if (is_quick && blocking_is_in_burst(wait->start))
        blocking_prepare(&wait->reading, wait->start);
    else
        announce(wait);
}

void wait_for_io(struct wait *wait, const void *function, uint64_t subject)
{
    wait_for_file(wait, function, subject, false);
}

uint64_t wait_stop(struct wait *wait)
{
    /* It may have been given up for lost, or be the parent's, after a fork in a signal handler. */
    if (wait->is_announced && own.announced != wait)
        wait->is_measured = false;
    else if (wait->is_announced)
        own.announced = NULL;
    wait->is_measured &= runtime_is_recording();
    const uint64_t time = wait->is_measured ? measure(wait) : 0;
    if (!wait->is_measured && wait->is_announced)
        recorder_finish(&wait->call, NULL, 0);
    return time;
}

void wait_record(struct wait *wait, uint64_t time, struct moved read, struct moved written)
{
    if (wait->is_measured)
        record(wait, &wait->call, time, read, written);
}

void wait_end(struct wait *wait)
{
    wait_record(wait, wait_stop(wait), NOTHING_MOVED, NOTHING_MOVED);
}

void wait_dismiss(struct wait *wait)
{
    wait_stop(wait);
    wait_record(wait, 0, NOTHING_MOVED, NOTHING_MOVED);
}

void wait_record_bytes(struct moved read, struct moved written)
{
    struct batch batch;
    batch.count = 0;
    add_bytes(&batch, read, written);
    recorder_write(NULL, batch.samples, batch.count);
}

void wait_blame(const void *function, const pthread_mutex_t *mutex, uint64_t time)
{
    if (!time || !runtime_is_recording())
        return;
    const struct control *control = runtime.control;
    const uint64_t weight =
        weights_choose(SERIES_BLAME, time, control->wrappers.lock_threshold).time;
    if (!weight)
        return;
    struct batch batch;
    batch.count = 0;
    add(&batch, WRAPPED_SYNC_BLAME, weight, (uintptr_t)mutex,
        lock_detail(LOCK_MUTEX, lock_place(mutex), 0));
    recorder_write(function, batch.samples, batch.count);
}

void wait_after_fork(void)
{
    own.announced = NULL;
    blocking_forget();
}
