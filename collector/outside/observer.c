#include "collector/outside/observer.h"

#include "collector/outside/attachment.h"
#include "collector/outside/live_memory.h"
#include "collector/outside/originals.h"
#include "collector/outside/subject.h"
#include "collector/outside/target.h"
#include "collector/outside/titles.h"
#include "collector/outside/totals.h"
#include "collector/outside/turns.h"
#include "common/base/sys.h"
#include "common/host/files.h"
#include "common/store/folder_sink.h"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

/* Rounds are short enough to find a brief process still there, and shorter while stacks are being
 * completed from live memory. */
enum { ROUND_MS = 10, HURRIED_ROUND_MS = 1 };

/* A flush costs a block for each thread, so they grow rarer as the run goes on. */
enum { FIRST_FLUSH_MS = 500, RAREST_FLUSH_MS = 10000 };

enum { EXEC_GLANCE_US = 50, MOST_EXEC_GLANCES = 2000 };

/* A fork that was under way when its parent was probed gives a child that has inherited nothing,
 * and was in no list yet. So we look for children again after this long. */
enum { LONGEST_FORK = 100 * NS_PER_MS };

struct observer {
    struct live_run run;
    const struct options *asked;
    const struct plan *plan;
    struct control *control;
    struct rings rings;
    GMutex lock; /* over the subjects and the transcriber, once our thread runs */
    GPtrArray *subjects;
    struct subject *whole_run; /* the only subject, where the run has no runtime at all */
    struct subject *recent;
    struct ledger *ledger;     /* with -P */
    uint64_t last_search_time; /* for children that the attach has missed; or 0 */
    struct folder_sink folder;
    struct transcriber *transcriber;
    struct live_memory memory;
    struct archivist *archivist;
    GPtrArray *outdated_files;
    GThread *thread;
    int stop_fd;
    atomic_bool must_stop;
    struct turns turns;
    uint64_t start_time, flush_time;
    struct machine_time machine_at_start;
};

static int open_mapped(void *context, struct mapped_file *file, uint32_t pid)
{
    const struct observer *self = context;
    return originals_open(file, (pid_t)pid, &self->run, self->archivist);
}

static void tell_watcher(void *context, const struct task_thread *thread, bool has_ended,
                         uint64_t time)
{
    const struct observer *self = context;
    const uint32_t zero_clocks = thread->birth ? NOTICE_HAS_RUNNING | NOTICE_HAS_QUEUED : 0;
    const struct notice notice = {has_ended ? NOTICE_ENDS : zero_clocks,
                                  thread->process->stream.number,
                                  thread->identity.number,
                                  thread->process->pid,
                                  thread->identity.tid,
                                  .time = time};
    g_async_queue_push(self->run.own_notices, g_memdup2(&notice, sizeof notice));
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

static bool is_followed(const struct observer *self, const struct subject *subject,
                        struct perf_record record, uint32_t pid)
{
    if (record.type == PERF_RECORD_FORK) /* it is about the child */
        pid = (uint32_t)cursor_fixed(&record.body, sizeof pid);
    return self->asked->follows_children || pid == (uint32_t)subject->pid ||
           (subject->family && family_member(subject->family, (pid_t)pid));
}

/* Whether it tells of the birth of a process that /proc has since told of. */
static bool is_old_news(const struct subject *subject, struct perf_record record, uint64_t time)
{
    if (record.type != PERF_RECORD_FORK || !subject->family)
        return false;
    cursor_take(&record.body, offsetof(struct task_ids, tid));
    const struct member *member =
        family_member(subject->family, (pid_t)cursor_fixed(&record.body, sizeof(uint32_t)));
    return member && time < member->described_at;
}

static struct subject *writer_of(struct observer *self, struct perf_record record)
{
    if (self->recent && probes_wrote(&self->recent->probes, record))
        return self->recent;
    for (guint i = self->subjects->len; i--;) {
        struct subject *subject = self->subjects->pdata[i];
        if (probes_wrote(&subject->probes, record))
            return self->recent = subject;
    }
    return NULL;
}

/* So that it is not taken for an earlier process with its ID. */
static struct task_process *introduce(struct tasks *tasks, pid_t pid, pid_t parent)
{
    tasks_fork(tasks,
               (struct task_ids){(uint32_t)pid, (uint32_t)parent, (uint32_t)pid, (uint32_t)parent},
               true);
    return tasks_thread(tasks, (uint32_t)pid, (uint32_t)pid)->process;
}

/* False if that is all there is to the record. */
static bool see_exec(struct observer *self, struct subject *subject, struct perf_record record,
                     struct record_task task)
{
    struct tasks *tasks = &self->transcriber->tasks;
    if (subject->awaits_exec && subject == self->whole_run) { /* its stream lacks only the name */
        task_thread_rename(tasks_thread(tasks, task.pid, task.tid),
                           (const char *)record.body.at + sizeof task);
        return false;
    }
    if (subject->awaits_exec)
        introduce(tasks, subject->pid, subject->parent)->number = subject->process;
    originals_retire(&tasks->files, self->outdated_files);
    return true;
}

static void take(const struct timed_record *timed, void *context)
{
    struct observer *self = context;
    struct tasks *tasks = &self->transcriber->tasks;
    struct perf_record record = perf_record_at(timed->bytes);
    if (record.type == PERF_RECORD_LOST) { /* which speaks for the whole ring */
        transcriber_take(self->transcriber, &(struct transcribed_event){.attr = rings_idle_event()},
                         timed->bytes, timed->time);
        return;
    }
    struct subject *subject = writer_of(self, record);
    struct transcribed_event *event = subject ? probes_event_of(&subject->probes, record) : NULL;
    const struct record_task task = rings_task_of(record);
    if (!event || !is_followed(self, subject, record, task.pid) ||
        is_between_programs(event, record) || is_old_news(subject, record, timed->time))
        return;
    const bool is_exec =
        record.type == PERF_RECORD_COMM && record.misc & PERF_RECORD_MISC_COMM_EXEC;
    const bool goes_on = !is_exec || see_exec(self, subject, record, task);
    subject->awaits_exec = false;
    subject->last_seen = task;
    subject->had_children |= self->asked->follows_children && task.pid != (uint32_t)subject->pid;
    if (!goes_on)
        return;
    /* It was born while we attached, or the news of that was lost. */
    if (record.type == PERF_RECORD_SAMPLE &&
        !g_hash_table_contains(tasks->processes, GUINT_TO_POINTER(task.pid)))
        target_describe((pid_t)task.pid, tasks);
    if (record.type == PERF_RECORD_SAMPLE &&
        event->metric != event->kernel_metric /* as only the clock has */)
        turns_see_clock_sample(&self->turns, task.tid, timed->time, event->attr.sample_period);
    self->memory.tid = task.tid;
    transcriber_take(self->transcriber, event, timed->bytes, timed->time);
}

static bool is_due(const struct observer *self, uint64_t now)
{
    return !control_is_paused(self->control, now);
}

/* Not before the exec, which starts the first event by itself. */
static void take_turns(struct observer *self, uint64_t now)
{
    if (now < self->turns.next_time)
        return;
    const uint64_t before = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    for (guint i = 0; i < self->subjects->len; i++) {
        struct subject *subject = self->subjects->pdata[i];
        if (subject->is_sampling && !subject->awaits_exec)
            probes_take_turns(&subject->probes);
    }
    turns_plan(&self->turns, now, sys_clock(CLOCK_THREAD_CPUTIME_ID) - before);
}

static void drain(struct observer *self, uint64_t now)
{
    self->memory.now = now;
    self->memory.was_read = false;
    rings_drain(&self->rings, take, self);
    titles_follow(&self->transcriber->tasks, now);
    if (now < self->flush_time)
        return;
    tasks_flush(&self->transcriber->tasks);
    self->flush_time =
        now + CLAMP((now - self->start_time) / 2, (uint64_t)FIRST_FLUSH_MS * NS_PER_MS,
                    (uint64_t)RAREST_FLUSH_MS * NS_PER_MS);
}

static void drop_subject(struct observer *self, guint index)
{
    struct subject *subject = self->subjects->pdata[index];
    struct tasks *tasks = &self->transcriber->tasks;
    const struct record_task last = subject->last_seen;
    probes_update_scales(&subject->probes);
    if (last.pid)
        totals_settle_part(&subject->probes, self->asked,
                           machine_time_since(self->machine_at_start),
                           task_thread_builder(tasks, tasks_thread(tasks, last.pid, last.tid)));
    /* One that was already on its way out when we attached has not told of its exit. */
    const GPtrArray *members = subject->family ? subject->family->members : NULL;
    for (guint i = 0; subject->has_ended && members && i < members->len; i++) {
        const uint32_t pid = (uint32_t)((const struct member *)members->pdata[i])->pid;
        if (g_hash_table_contains(tasks->processes, GUINT_TO_POINTER(pid)))
            tasks_exit(tasks, pid, pid);
    }
    self->recent = NULL;
    g_ptr_array_remove_index_fast(self->subjects, index);
}

/* Those that neither /proc nor a ring has told of. */
static void describe_strangers(const struct family *family, struct tasks *tasks)
{
    for (guint i = 0; i < family->members->len; i++) {
        struct member *member = family->members->pdata[i];
        if (member->state == MEMBER_PROBED && !member->described_at &&
            !g_hash_table_contains(tasks->processes, GINT_TO_POINTER(member->pid)) &&
            (!i || target_living_thread(member->pid)))
            member_describe(member, tasks);
    }
}

static void search_last_time(struct observer *self, uint64_t now)
{
    struct subject *subject = self->whole_run;
    self->last_search_time = 0;
    if (!family_extend(subject->family, &subject->probes))
        return;
    subject_switch(subject, subject->is_sampling, now);
    describe_strangers(subject->family, &self->transcriber->tasks);
}

static void do_round(struct observer *self, uint64_t now)
{
    for (guint i = 0; i < self->subjects->len; i++) {
        struct subject *subject = self->subjects->pdata[i];
        subject->has_ended = subject != self->whole_run && probes_have_ended(&subject->probes);
        subject_follow_window(subject, is_due(self, now), now);
        if (self->plan->is_multiplexed)
            subject_follow_multiplexing(subject, now);
    }
    take_turns(self, now);
    drain(self, now);
    if (self->last_search_time && now >= self->last_search_time)
        search_last_time(self, now);
    for (guint i = self->subjects->len; i--;)
        if (((struct subject *)self->subjects->pdata[i])->has_ended)
            drop_subject(self, i);
}

static void *work(void *state)
{
    struct observer *self = state;
    originals_survive_truncation();
    /* If allowed. With a fair share among hundreds of busy threads, we would fall behind. */
    setpriority(PRIO_PROCESS, (id_t)SYS(SYS_gettid), PRIO_MIN);
    while (!self->must_stop) {
        g_mutex_lock(&self->lock);
        const uint64_t now = sys_clock(CLOCK_MONOTONIC);
        do_round(self, now);
        const uint64_t round =
            (uint64_t)(self->memory.was_read ? HURRIED_ROUND_MS : ROUND_MS) * NS_PER_MS;
        g_mutex_unlock(&self->lock);
        rings_wait(&self->rings, self->stop_fd, MIN(round, self->turns.next_time - now));
    }
    return NULL;
}

/* /proc would still show our own arguments and mappings. */
static void describe_child(struct observer *self)
{
    struct tasks *tasks = &self->transcriber->tasks;
    const uint32_t pid = (uint32_t)self->whole_run->pid;
    struct task_thread *first = tasks_thread(tasks, pid, pid);
    GByteArray *command = g_byte_array_new();
    for (char **word = self->asked->command; *word; word++)
        g_byte_array_append(command, (const uint8_t *)*word, (guint)strlen(*word) + 1);
    first->process->command = g_byte_array_free_to_bytes(command);
    first->process->parent_pid = (uint32_t)getpid();
    first->process->started_files = 2; /* the program and its loader */
    task_thread_builder(tasks, first);
}

struct observer *observer_open(const struct live_run *recorded, pid_t pid, GError **error)
{
    const struct options *asked = recorded->asked;
    const struct plan *made = recorded->plan;
    g_autoptr(observer) self = g_new(struct observer, 1);
    *self = (struct observer){.run = *recorded,
                              .asked = asked,
                              .control = recorded->control,
                              .plan = made,
                              .subjects = g_ptr_array_new_with_free_func(subject_free),
                              .folder = folder_sink_for(recorded->experiment_path, recorded->name),
                              .outdated_files = g_ptr_array_new(),
                              .stop_fd = eventfd(0, EFD_CLOEXEC),
                              .turns = {.clock_period = made->clock_period},
                              .start_time = sys_clock(CLOCK_MONOTONIC),
                              .machine_at_start = machine_time_now()};
    self->flush_time = self->start_time + (uint64_t)FIRST_FLUSH_MS * NS_PER_MS;
    live_memory_init(&self->memory);
    if (!rings_open(&self->rings, probes_ring_size(made), error))
        return NULL;
    if (!pid)
        return g_steal_pointer(&self);
    const enum probes_start start =
        asked->window_start || asked->starts_paused ? START_PAUSED_AT_EXEC : START_AT_EXEC;
    self->whole_run = asked->pid
                          ? subject_open_running(asked, made, &self->rings, asked->pids, error)
                          : subject_open(asked, made, &self->rings, pid, start, error);
    if (!self->whole_run)
        return NULL;
    g_ptr_array_add(self->subjects, self->whole_run);
    return g_steal_pointer(&self);
}

/* Hundreds of processes take a while, which -t should not count. */
static void postpone_window(struct control *control, uint64_t delay)
{
    control->record_from += control->record_from ? delay : 0;
    control->record_until += control->record_until == UINT64_MAX ? 0 : delay;
}

/* Reports begin first, so that a mapping or a child is in /proc or in a ring, if not in both.
 * Samples begin last, since nothing empties the rings yet. */
static void begin_attached(struct observer *self)
{
    struct subject *subject = self->whole_run;
    probes_switch(&subject->probes, false);
    if (family_extend(subject->family, &subject->probes))
        probes_switch(&subject->probes, false);
    struct tasks *tasks = &self->transcriber->tasks;
    describe_strangers(subject->family, tasks);
    for (guint i = 0; i < self->asked->pids->len; i++) {
        struct task_process *head = g_hash_table_lookup(
            tasks->processes, GINT_TO_POINTER(g_array_index(self->asked->pids, pid_t, i)));
        if (head)
            head->is_kept = true;
    }
    g_autoptr(GArray) probed = family_select(subject->family, MEMBER_PROBED);
    self->ledger = ledger_open(self->asked->pids, self->asked->follows_children ? probed : NULL);
    const uint64_t now = sys_clock(CLOCK_MONOTONIC);
    postpone_window(self->control, now - self->start_time);
    subject_switch(subject, is_due(self, now), now);
    self->last_search_time = now + LONGEST_FORK;
}

void observer_start(struct observer *self, struct archivist *archivist)
{
    self->archivist = archivist;
    self->transcriber = transcriber_new(&self->folder.sink, open_mapped, self);
    self->transcriber->hides_kernel = true;
    self->transcriber->kernel_log = self->run.kernel_log;
    self->transcriber->command_of = titles_plain_command;
    self->transcriber->later = &self->memory.later;
    self->transcriber->tasks.awaits_exits = !self->asked->pid;
    self->transcriber->tasks.on_life = self->control->is_watched ? tell_watcher : NULL;
    self->transcriber->tasks.notes_languages = true;
    self->transcriber->tasks.now = self->start_time;
    self->transcriber->tasks.stream_count = &self->control->stream_count;
    if (self->asked->pid)
        begin_attached(self);
    else if (self->whole_run)
        describe_child(self);
    self->thread = g_thread_try_new("observer", work, self, NULL);
    if (!self->thread)
        say("warning: cannot start a thread, so most samples will be lost; check 'ulimit -u'");
}

void observer_announce(struct observer *self)
{
    g_mutex_lock(&self->lock);
    attachment_announce(self->asked, self->whole_run->family);
    g_mutex_unlock(&self->lock);
}

const struct family *observer_family(const struct observer *self)
{
    return self->whole_run->family;
}

struct ledger *observer_ledger(const struct observer *self)
{
    return self->ledger;
}

/* What the other processes of the run have, and these lack. */
static void note_differences(const struct observer *self, const struct subject *subject)
{
    const struct options *asked = self->asked;
    if (asked->has_lock_waits || asked->has_io_waits || asked->heap_interval ||
        subject->probes.source_count <= self->plan->source_count)
        self->control->notes[NOTE_OUTSIDE_LACKS_METRICS] = 1;
    for (uint32_t i = 0; i < subject->probes.source_count; i++)
        if (subject->probes.sources[i].is_clock &&
            subject->probes.sources[i].event.attr.exclude_kernel)
            self->control->notes[NOTE_OUTSIDE_LACKS_SYSTEM] = 1;
}

enum obstacle observer_await_exec(struct observer *self, pid_t pid, uint32_t process)
{
    const bool is_sampling = is_due(self, sys_clock(CLOCK_MONOTONIC));
    struct subject *subject =
        subject_open(self->asked, self->plan, &self->rings, pid,
                     is_sampling ? START_AT_EXEC : START_PAUSED_AT_EXEC, NULL);
    if (!subject)
        return OBSTACLE_ATTACH_REFUSED;
    subject->process = process;
    note_differences(self, subject);
    g_mutex_lock(&self->lock);
    g_ptr_array_add(self->subjects, subject);
    g_mutex_unlock(&self->lock);
    return OBSTACLE_NONE;
}

void observer_forget_exec(struct observer *self, pid_t pid)
{
    g_mutex_lock(&self->lock);
    for (guint i = self->subjects->len; i--;) {
        const struct subject *subject = self->subjects->pdata[i];
        if (subject->pid == pid && subject->awaits_exec)
            drop_subject(self, i);
    }
    g_mutex_unlock(&self->lock);
}

/* A parent goes on before the kernel has loaded its child's program, whose arguments come last. */
static bool await_loading(pid_t pid)
{
    struct target_state state;
    for (int glances = 0; target_state(pid, &state) && !state.has_ended; glances++) {
        g_autoptr(GBytes) command = target_command((uint32_t)pid);
        if (command || glances == MOST_EXEC_GLANCES)
            return true;
        g_usleep(EXEC_GLANCE_US);
    }
    return false;
}

enum obstacle observer_take_running(struct observer *self, pid_t pid)
{
    g_autoptr(GArray) pids = g_array_append_val(g_array_new(false, false, sizeof pid), pid);
    struct subject *subject =
        await_loading(pid) ? subject_open_running(self->asked, self->plan, &self->rings, pids, NULL)
                           : NULL;
    if (!subject)
        return target_living_thread(pid) ? OBSTACLE_ATTACH_REFUSED : OBSTACLE_TOO_BRIEF;
    g_autoptr(GArray) family = family_select(subject->family, MEMBER_PROBED);
    note_differences(self, subject);
    const uint64_t now = sys_clock(CLOCK_MONOTONIC);
    subject_switch(subject, is_due(self, now), now);
    g_mutex_lock(&self->lock);
    struct tasks *tasks = &self->transcriber->tasks;
    tasks->now = MAX(tasks->now, self->memory.now); /* no record that is waiting is older */
    for (guint i = 0; i < family->len; i++) {
        const pid_t member = g_array_index(family, pid_t, i);
        introduce(tasks, member, 0);
        target_describe(member, tasks);
    }
    g_ptr_array_add(self->subjects, subject);
    g_mutex_unlock(&self->lock);
    return OBSTACLE_NONE;
}

/* The analyzer shares out by these the time that no sample explains. */
static void note_own_times(const struct observer *self)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, self->transcriber->tasks.processes);
    for (struct task_process *process; g_hash_table_iter_next(&all, NULL, (void **)&process);)
        process->cpu_time = ledger_own_time(self->ledger, (pid_t)process->pid);
}

static void settle_whole_run(struct observer *self, struct run_summary *summary)
{
    struct subject *subject = self->whole_run;
    struct tasks *tasks = &self->transcriber->tasks;
    const uint32_t pid = (uint32_t)subject->pid;
    probes_update_scales(&subject->probes);
    if (self->ledger && !totals_have_window(self->asked))
        note_own_times(self);
    const enum coverage coverage = subject->family && !family_is_whole(subject->family)
                                       ? COVERS_OTHERS
                                   : subject->had_children ? COVERS_SOME_CHILDREN
                                                           : COVERS_ALL;
    totals_settle(&subject->probes, self->asked, coverage,
                  machine_time_since(self->machine_at_start),
                  task_thread_builder(tasks, tasks_thread(tasks, pid, pid)), summary);
    probes_close(&subject->probes);
}

void observer_finish(struct observer *self, struct run_summary *summary)
{
    self->must_stop = true;
    eventfd_write(self->stop_fd, 1);
    if (self->thread)
        g_thread_join(self->thread);
    for (guint i = 0; i < self->subjects->len; i++)
        probes_switch(&((struct subject *)self->subjects->pdata[i])->probes, false);
    originals_survive_truncation();
    drain(self, sys_clock(CLOCK_MONOTONIC));
    titles_look_at_all(&self->transcriber->tasks, sys_clock(CLOCK_MONOTONIC));
    if (self->whole_run)
        settle_whole_run(self, summary);
    while (!self->whole_run && self->subjects->len) {
        struct subject *subject = self->subjects->pdata[0];
        subject->has_ended = probes_have_ended(&subject->probes);
        drop_subject(self, 0);
    }
    struct tasks *tasks = &self->transcriber->tasks;
    self->control->lost_samples += transcriber_lost(self->transcriber);
    originals_give_back(&tasks->files, self->outdated_files);
    g_clear_pointer(&self->transcriber, transcriber_finish);
    if (self->folder.error)
        self->control->notes[NOTE_CANNOT_WRITE] = (uint64_t)self->folder.error + 1;
}

void observer_free(struct observer *self)
{
    if (!self)
        return;
    g_ptr_array_unref(self->subjects);
    ledger_free(self->ledger);
    g_mutex_clear(&self->lock);
    rings_close(&self->rings);
    live_memory_clear(&self->memory);
    g_ptr_array_unref(self->outdated_files);
    close_descriptor(&self->stop_fd);
    g_free(self);
}
