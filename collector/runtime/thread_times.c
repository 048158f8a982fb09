#include "collector/runtime/thread_times.h"

#include "collector/runtime/passing_thread.h"
#include "collector/runtime/thread.h"
#include "common/base/chars.h"
#include "common/format/thread_times_format.h"

#include <sys/stat.h>

/* What a killed thread ran since its last reading is a small share of its life. */
enum { SHORTEST_INTERVAL = 25 * NS_PER_MS, INTERVALS_IN_A_LIFE = 32 };
enum { BRIEF_LIFE = 2 * NS_PER_MS };

static THREAD_LOCAL uint64_t fork_time; /* when this thread last began to fork, or 0 */

struct reading {
    uint64_t time, running, queued;
    uint32_t flags;
};

static uint32_t own_pid_namespace(void)
{
    static struct {
        long pid;
        uint32_t inode;
    } known;
    struct stat status = {0};
    if (known.pid != runtime.pid) {
        SYS(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status, 0);
        /* Without /proc, as after a chroot, it is most likely the parent's. */
        known.inode = status.st_ino ? (uint32_t)status.st_ino : known.inode;
        known.pid = runtime.pid;
    }
    return known.inode;
}

static void tell_watcher(const struct thread *thread, uint64_t identity, uint32_t flags,
                         struct reading reading)
{
    const struct wrapper_settings *wrappers = &runtime.control->wrappers;
    if (runtime.control->is_watched)
        notices_post(&runtime.control->notices,
                     &(struct notice){flags, runtime.stream_number, (uint32_t)(identity >> 32),
                                      (uint32_t)runtime.pid, (uint32_t)identity,
                                      own_pid_namespace(), reading.time, reading.running,
                                      reading.queued,
                                      wrappers->has_lock_waits || wrappers->has_io_waits
                                          ? (uintptr_t)&thread->times.is_in_measured_wait
                                          : 0});
}

static void write_reading(const struct thread *thread, uint64_t identity,
                          enum reading_occasion occasion, struct reading reading)
{
    write_process_record(
        &runtime.writer,
        (struct process_fields){RECORD_THREAD_TIMES, 6,
                                .numbers = {identity >> 32, occasion, reading.flags, reading.time,
                                            reading.running, reading.queued}});
    const bool has_queued =
        reading.flags & READING_HAS_QUEUED_TIME && !(reading.flags & READING_IS_ROUGH);
    if (occasion != READING_MEANWHILE)
        tell_watcher(thread, identity,
                     NOTICE_HAS_RUNNING | (has_queued ? NOTICE_HAS_QUEUED : 0U) |
                         (occasion == READING_FIRST ? 0U : NOTICE_ENDS),
                     reading);
}

/* At the exit, no other thread has long to notice a descriptor. And sleeping there would
 * give the others a turn that they seldom get, in whatever the program has just torn down. */
enum reading_moment { WHILE_RUNNING, AT_EXIT, AT_EXEC };

struct query {
    uint32_t tid; /* or 0 for the process's first thread, whose folder is much cheaper to reach */
    struct reading *reading;
};

/* The file holds time on a CPU, time on a run queue, and turns. A kernel that does not count them
 * gives no file, or zeros. */
static void read_queued_time(void *state)
{
    const struct query *query = state;
    char space[64], text[80] = "";
    struct chars path = chars_in(space, sizeof space);
    chars_add(&path, query->tid ? "/proc/self/task/" : "/proc/self");
    if (query->tid)
        chars_add_number(&path, query->tid);
    chars_add(&path, "/schedstat");
    const int fd = sys_open(space, O_RDONLY);
    if (fd >= 0)
        SYS(SYS_read, fd, text, sizeof text - 1);
    sys_close(fd);
    const char *at = text;
    chars_number(&at, 10);
    query->reading->queued = chars_number(&at, 10);
    query->reading->flags |= chars_number(&at, 10) ? READING_HAS_QUEUED_TIME : 0;
}

/* How often the calling thread has given up its CPU. */
static long count_sleeps(void)
{
    return usage_without_passing_threads().ru_nvcsw;
}

static uint32_t own_task(const struct thread *thread)
{
    return thread->number == 1 ? 0 : (uint32_t)thread->tid;
}

static void read_own_queued_time(const struct thread *thread, struct reading *reading)
{
    with_unseen_descriptors(read_queued_time, &(struct query){own_task(thread), reading});
}

/* The file costs as much as a third of starting a thread, so two kinds do without it. One that
 * never slept was waiting for a CPU whenever it did not run, which also takes in what a hypervisor
 * stole. A brief one is taken to have waited only for its first turn. Before an exec the sum itself
 * is needed, since the next image goes on from it. */
static struct reading read_own(const struct thread *thread, enum reading_moment moment)
{
    const struct thread_times *times = &thread->times;
    const long sleeps = count_sleeps();
    struct reading reading = {.flags = sleeps == times->first_sleeps ? READING_NEVER_SLEPT : 0};
    const bool is_brief = runtime_now() - times->birth < BRIEF_LIFE;
    if (moment == AT_EXIT && !reading.flags && !is_brief) {
        read_queued_time(&(struct query){own_task(thread), &reading});
    } else if (moment == AT_EXEC || (!reading.flags && !is_brief)) {
        read_own_queued_time(thread, &reading);
    } else if (!reading.flags) {
        reading.flags = READING_HAS_QUEUED_TIME | READING_IS_ROUGH;
        reading.queued = times->first_wait;
    }
    reading.running = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    reading.time = runtime_now();
    return reading;
}

void thread_times_before_fork(void)
{
    fork_time = runtime_is_recording() ? runtime_now() : 0;
}

void thread_times_begin(struct thread *thread)
{
    struct thread_times *times = &thread->times;
    if (!runtime_is_recording())
        return;
    const uint64_t running = sys_clock(CLOCK_THREAD_CPUTIME_ID), now = runtime_now();
    /* A large process takes long to fork, which is no part of the child's life. */
    if (fork_time && now - fork_time < running + BRIEF_LIFE / 2)
        times->birth = fork_time;
    fork_time = 0;
    struct reading first = {0};
    if (times->birth) { /* when its clocks were all zero */
        first = (struct reading){.time = times->birth, .flags = READING_HAS_QUEUED_TIME};
        times->first_sleeps = 0;
        times->first_wait = excess(now - times->birth, running);
    } else {
        times->first_sleeps = count_sleeps();
        read_own_queued_time(thread, &first);
        first.running = sys_clock(CLOCK_THREAD_CPUTIME_ID);
        times->birth = first.time = runtime_now();
        times->first_wait = first.queued;
    }
    times->next_reading = times->birth + SHORTEST_INTERVAL;
    const uint64_t identity = (uint64_t)thread->number << 32 | (uint32_t)thread->tid;
    write_reading(thread, identity, READING_FIRST, first);
    times->identity = identity;
}

void thread_times_update(struct thread *thread)
{
    struct thread_times *times = &thread->times;
    if (!times->identity)
        return;
    const struct reading reading = read_own(thread, WHILE_RUNNING);
    const uint64_t share = (reading.time - times->birth) / INTERVALS_IN_A_LIFE;
    times->next_reading = reading.time + (share > SHORTEST_INTERVAL ? share : SHORTEST_INTERVAL);
    write_reading(thread, times->identity, READING_MEANWHILE, reading);
}

void thread_times_end(struct thread *thread)
{
    if (thread->times.identity && runtime_is_recording())
        write_reading(thread, thread->times.identity, READING_AT_THREAD_END,
                      read_own(thread, WHILE_RUNNING));
    thread_times_forget(&thread->times);
}

/* The thread may end meanwhile, and then its clock reads 0. */
static void end_other(const struct thread *thread, uint64_t identity)
{
    const uint32_t tid = (uint32_t)identity;
    struct reading reading = {0};
    read_queued_time(&(struct query){tid, &reading});
    reading.running = sys_clock((clockid_t)(~tid << 3 | 6)); /* the kernel's name for its clock */
    reading.time = runtime_now();
    if (reading.running)
        write_reading(thread, identity, READING_AT_OTHER_EXIT, reading);
}

void thread_times_end_all(enum end_reason reason)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        const uint64_t identity = thread->times.identity;
        if (identity && reason == END_RESUMED)
            tell_watcher(thread, identity, 0, (struct reading){.time = runtime_now()});
        else if (identity && thread == current_thread)
            write_reading(thread, identity, READING_AT_OWN_EXIT,
                          read_own(thread, reason == END_EXEC ? AT_EXEC : AT_EXIT));
        else if (identity)
            end_other(thread, identity);
    }
}
