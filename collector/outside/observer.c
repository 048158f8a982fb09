#include "collector/outside/observer.h"

#include "collector/launch/sys.h"
#include "collector/outside/live_memory.h"
#include "collector/outside/originals.h"
#include "collector/outside/probes.h"
#include "collector/outside/target.h"
#include "collector/outside/totals.h"
#include "collector/outside/turns.h"
#include "common/files.h"
#include "common/folder_sink.h"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

/* Rounds are short enough to find a brief process still there, and shorter while stacks are being
 * completed from live memory. */
enum { ROUND_MS = 10, HURRIED_ROUND_MS = 1, SWITCH_REPEATS = 5 };

/* A flush costs a block for each thread, so they grow rarer as the run goes on. */
enum { FIRST_FLUSH_MS = 500, RAREST_FLUSH_MS = 10000 };

struct observer {
    const struct options *asked;
    struct control *control;
    pid_t pid;
    struct rings rings;
    struct probes probes;
    struct folder_sink folder;
    struct transcriber *transcriber;
    struct live_memory memory;
    struct archivist *archivist;
    GPtrArray *outdated_files;
    GThread *thread;
    int stop_fd;
    atomic_bool must_stop;
    bool is_sampling, awaits_exec, had_children;
    uint32_t repeats_left; /* of the last switch */
    uint64_t repeat_time;
    struct turns turns;
    uint64_t start_time, flush_time;
    struct machine_time machine_at_start;
};

static int open_mapped(void *context, struct mapped_file *file, uint32_t pid)
{
    const struct observer *self = context;
    return originals_open(file, (pid_t)pid, self->archivist);
}

/* In the midst of an exec or an exit, the registers belong to no program. */
static bool is_between_programs(const struct transcribed_event *event, struct perf_record record)
{
    struct perf_sample sample;
    return record.type == PERF_RECORD_SAMPLE &&
           (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
           perf_sample_parse(&event->attr, record.body.at, record.body.end, &sample) &&
           !cursor_left(&sample.copy.bytes);
}

static bool is_followed(const struct observer *self, struct perf_record record, uint32_t pid)
{
    if (record.type == PERF_RECORD_FORK) /* it is about the child */
        pid = (uint32_t)cursor_fixed(&record.body, sizeof pid);
    return self->asked->follows_children || pid == (uint32_t)self->pid ||
           record.type == PERF_RECORD_LOST;
}

static void take(const struct timed_record *timed, void *context)
{
    struct observer *self = context;
    struct tasks *tasks = &self->transcriber->tasks;
    struct perf_record record = perf_record_at(timed->bytes);
    struct transcribed_event *event = probes_event_of(&self->probes, record);
    const struct record_task task = rings_task_of(record);
    if (!event || !is_followed(self, record, task.pid) || is_between_programs(event, record))
        return;
    if (record.type == PERF_RECORD_COMM && record.misc & PERF_RECORD_MISC_COMM_EXEC) {
        if (self->awaits_exec) { /* its stream has begun already, and lacks only the name */
            self->awaits_exec = false;
            task_thread_rename(tasks_thread(tasks, task.pid, task.tid),
                               (const char *)record.body.at + sizeof task);
            return;
        }
        originals_retire(&tasks->files, self->outdated_files);
    }
    /* It was born while we attached, or the news of that was lost. */
    if (record.type == PERF_RECORD_SAMPLE &&
        !g_hash_table_contains(tasks->processes, GUINT_TO_POINTER(task.pid)))
        target_describe((pid_t)task.pid, tasks);
    self->had_children |= record.type != PERF_RECORD_LOST && task.pid != (uint32_t)self->pid;
    if (record.type == PERF_RECORD_SAMPLE &&
        event->metric != event->kernel_metric /* as only the clock has */)
        turns_see_clock_sample(&self->turns, task.tid, timed->time, event->attr.sample_period);
    self->memory.tid = task.tid;
    transcriber_take(self->transcriber, event, timed->bytes, timed->time);
}

/* A thread that is being created during a switch inherits the old state, and passes it on. */
static void switch_sampling(struct observer *self, bool is_sampling, uint64_t now)
{
    probes_switch(&self->probes, self->is_sampling = is_sampling);
    self->repeats_left = SWITCH_REPEATS;
    self->repeat_time = now + (uint64_t)ROUND_MS * NS_PER_MS / 2;
}

/* At growing intervals, since the creator may have been kept from running. */
static void repeat_switch(struct observer *self, uint64_t now)
{
    if (!self->repeats_left || now < self->repeat_time)
        return;
    probes_switch(&self->probes, self->is_sampling);
    self->repeat_time =
        now + ((uint64_t)ROUND_MS * NS_PER_MS << (SWITCH_REPEATS - self->repeats_left--));
}

static void follow_window(struct observer *self, uint64_t now)
{
    const struct control *control = self->control;
    const bool is_due =
        !control->is_paused && now >= control->record_from && now < control->record_until;
    if (is_due != self->is_sampling)
        switch_sampling(self, is_due, now);
    repeat_switch(self, now);
}

/* Not before the exec, which starts the first event by itself. */
static void take_turns(struct observer *self, uint64_t now)
{
    if (now < self->turns.next_time)
        return;
    const uint64_t before = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    if (self->is_sampling && !self->awaits_exec)
        probes_take_turns(&self->probes);
    turns_plan(&self->turns, now, sys_clock(CLOCK_THREAD_CPUTIME_ID) - before);
}

static void drain(struct observer *self, uint64_t now)
{
    self->memory.now = now;
    self->memory.was_read = false;
    rings_drain(&self->rings, take, self);
    if (now < self->flush_time)
        return;
    tasks_flush(&self->transcriber->tasks);
    self->flush_time =
        now + CLAMP((now - self->start_time) / 2, (uint64_t)FIRST_FLUSH_MS * NS_PER_MS,
                    (uint64_t)RAREST_FLUSH_MS * NS_PER_MS);
}

static void *work(void *state)
{
    struct observer *self = state;
    originals_survive_truncation();
    /* If allowed. With a fair share among hundreds of busy threads, we would fall behind. */
    setpriority(PRIO_PROCESS, (id_t)SYS(SYS_gettid), PRIO_MIN);
    while (!self->must_stop) {
        const uint64_t now = sys_clock(CLOCK_MONOTONIC);
        follow_window(self, now);
        take_turns(self, now);
        drain(self, now);
        const uint64_t round =
            (uint64_t)(self->memory.was_read ? HURRIED_ROUND_MS : ROUND_MS) * NS_PER_MS;
        rings_wait(&self->rings, self->stop_fd, MIN(round, self->turns.next_time - now));
    }
    return NULL;
}

/* /proc would still show our own arguments and mappings. */
static void describe_child(struct observer *self)
{
    struct tasks *tasks = &self->transcriber->tasks;
    struct task_thread *first = tasks_thread(tasks, (uint32_t)self->pid, (uint32_t)self->pid);
    GByteArray *command = g_byte_array_new();
    for (char **word = self->asked->command; *word; word++)
        g_byte_array_append(command, (const uint8_t *)*word, (guint)strlen(*word) + 1);
    first->process->command = g_byte_array_free_to_bytes(command);
    first->process->parent_pid = (uint32_t)getpid();
    first->process->started_files = 2; /* the program and its loader */
    task_thread_builder(tasks, first);
    self->awaits_exec = true;
}

struct observer *observer_open(const struct options *asked, const struct plan *made,
                               const struct run *recorded, pid_t pid, GError **error)
{
    g_autoptr(observer) self = g_new(struct observer, 1);
    *self = (struct observer){.asked = asked,
                              .control = recorded->control,
                              .pid = pid,
                              .folder = folder_sink_for(recorded->experiment_path, recorded->name),
                              .outdated_files = g_ptr_array_new(),
                              .stop_fd = eventfd(0, EFD_CLOEXEC),
                              .is_sampling = !asked->window_start && !asked->starts_paused,
                              .turns = {.clock_period = made->clock_period},
                              .start_time = sys_clock(CLOCK_MONOTONIC),
                              .machine_at_start = machine_time_now()};
    self->flush_time = self->start_time + (uint64_t)FIRST_FLUSH_MS * NS_PER_MS;
    live_memory_init(&self->memory);
    if (!rings_open(&self->rings, probes_ring_size(made), error))
        return NULL;
    probes_init(&self->probes, asked, made, &self->rings);
    return probes_attach(&self->probes, pid, error) ? g_steal_pointer(&self) : NULL;
}

void observer_start(struct observer *self, struct archivist *archivist)
{
    self->archivist = archivist;
    self->transcriber = transcriber_new(&self->folder.sink, open_mapped, self);
    self->transcriber->hides_kernel = true;
    self->transcriber->command_of = target_command;
    self->transcriber->later = &self->memory.later;
    self->transcriber->tasks.awaits_exits = !self->asked->pid;
    self->transcriber->tasks.now = self->start_time;
    if (self->asked->pid) {
        /* In this order, so that a mapping is in /proc or in a ring, if not in both. */
        switch_sampling(self, self->is_sampling, sys_clock(CLOCK_MONOTONIC));
        target_describe(self->pid, &self->transcriber->tasks);
    } else {
        describe_child(self);
    }
    self->thread = g_thread_try_new("observer", work, self, NULL);
    if (!self->thread)
        say("warning: cannot start a thread, so most samples will be lost; check 'ulimit -u'");
}

void observer_finish(struct observer *self, struct run_summary *summary)
{
    self->must_stop = true;
    eventfd_write(self->stop_fd, 1);
    if (self->thread)
        g_thread_join(self->thread);
    probes_switch(&self->probes, false);
    originals_survive_truncation();
    drain(self, sys_clock(CLOCK_MONOTONIC));
    struct tasks *tasks = &self->transcriber->tasks;
    const struct machine_time now = machine_time_now(), start = self->machine_at_start;
    totals_settle(
        &self->probes, self->asked, self->had_children,
        (struct machine_time){excess(now.busy, start.busy), excess(now.stolen, start.stolen)},
        task_thread_builder(tasks, tasks_thread(tasks, (uint32_t)self->pid, (uint32_t)self->pid)),
        summary);
    probes_close(&self->probes);
    self->control->lost_samples = transcriber_lost(self->transcriber);
    self->control->stream_count = tasks->stream_count;
    originals_give_back(&tasks->files, self->outdated_files);
    g_clear_pointer(&self->transcriber, transcriber_finish);
    if (self->folder.error)
        self->control->notes[NOTE_CANNOT_WRITE] = (uint64_t)self->folder.error + 1;
}

void observer_free(struct observer *self)
{
    if (!self)
        return;
    probes_close(&self->probes);
    rings_close(&self->rings);
    live_memory_clear(&self->memory);
    g_ptr_array_unref(self->outdated_files);
    close_descriptor(&self->stop_fd);
    g_free(self);
}
