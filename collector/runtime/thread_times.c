#include "collector/runtime/thread_times.h"

#include "collector/launch/chars.h"
#include "collector/runtime/thread.h"
#include "common/thread_times_format.h"

#include <sys/resource.h>

/* What a killed thread ran since its last reading is a small share of its life. */
enum { SHORTEST_INTERVAL = 25 * NS_PER_MS, INTERVALS_IN_A_LIFE = 32 };

struct reading {
    uint64_t time, running, queued;
    uint32_t flags;
};

static void write_reading(uint32_t number, enum reading_occasion occasion, struct reading reading)
{
    write_process_record(
        &runtime.writer,
        (struct process_fields){RECORD_THREAD_TIMES, 6,
                                .numbers = {number, occasion, reading.flags, reading.time,
                                            reading.running, reading.queued}});
}

/* The file holds time on a CPU, time on a run queue, and turns. A kernel that does not count them
 * gives no file, or zeros. */
static bool read_queued_time(const char *path, uint64_t *queued)
{
    char text[80] = "";
    const int fd = sys_open(path, O_RDONLY);
    if (fd >= 0)
        SYS(SYS_read, fd, text, sizeof text - 1);
    sys_close(fd);
    const char *at = text;
    chars_number(&at, 10);
    *queued = chars_number(&at, 10);
    return chars_number(&at, 10) != 0;
}

/* How often the calling thread has given up its CPU, or -1. */
static long count_sleeps(void)
{
    struct rusage usage = {0};
    return SYS(SYS_getrusage, RUSAGE_THREAD, &usage) ? -1 : usage.ru_nvcsw;
}

/* A thread that never slept was waiting for a CPU whenever it did not run. That spares most short
 * threads the file, and takes in what a hypervisor stole, which the file leaves out. A first thread
 * needs the file anyway, to cover its execs. */
static struct reading read_own(const struct thread *thread)
{
    struct reading reading = {0};
    const long sleeps = count_sleeps();
    if (sleeps >= 0 && sleeps == thread->times.first_sleeps)
        reading.flags |= READING_NEVER_SLEPT;
    if ((!reading.flags || thread->number == 1) &&
        read_queued_time("/proc/thread-self/schedstat", &reading.queued))
        reading.flags |= READING_HAS_QUEUED_TIME;
    reading.running = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    reading.time = runtime_now();
    return reading;
}

void thread_times_begin(struct thread *thread)
{
    struct thread_times *times = &thread->times;
    if (!runtime_is_recording())
        return;
    struct reading first = {.time = times->birth, .flags = READING_HAS_QUEUED_TIME};
    times->first_sleeps = times->birth ? 0 : count_sleeps();
    if (!times->birth) {
        first.flags = read_queued_time("/proc/thread-self/schedstat", &first.queued)
                          ? READING_HAS_QUEUED_TIME
                          : 0;
        first.running = sys_clock(CLOCK_THREAD_CPUTIME_ID);
        times->birth = first.time = runtime_now();
    }
    times->next_reading = times->birth + SHORTEST_INTERVAL;
    write_reading(thread->number, READING_FIRST, first);
    times->identity = (uint64_t)thread->number << 32 | (uint32_t)thread->tid;
}

void thread_times_update(struct thread *thread)
{
    struct thread_times *times = &thread->times;
    if (!times->identity)
        return;
    const struct reading reading = read_own(thread);
    const uint64_t share = (reading.time - times->birth) / INTERVALS_IN_A_LIFE;
    times->next_reading = reading.time + (share > SHORTEST_INTERVAL ? share : SHORTEST_INTERVAL);
    write_reading(thread->number, READING_MEANWHILE, reading);
}

void thread_times_end(struct thread *thread)
{
    if (thread->times.identity && runtime_is_recording())
        write_reading(thread->number, READING_AT_THREAD_END, read_own(thread));
    thread_times_forget(&thread->times);
}

/* The thread may end meanwhile, and then its clock reads 0. */
static void end_other(uint32_t number, uint32_t tid)
{
    char space[64];
    struct chars path = chars_in(space, sizeof space);
    chars_add(&path, "/proc/self/task/");
    chars_add_number(&path, tid);
    chars_add(&path, "/schedstat");
    struct reading reading = {0};
    reading.flags = read_queued_time(space, &reading.queued) ? READING_HAS_QUEUED_TIME : 0;
    reading.running = sys_clock((clockid_t)(~tid << 3 | 6)); /* the kernel's name for its clock */
    reading.time = runtime_now();
    if (reading.running)
        write_reading(number, READING_AT_OTHER_EXIT, reading);
}

void thread_times_end_all(void)
{
    for (const struct thread *thread = threads_first(); thread; thread = thread->next) {
        const uint64_t identity = thread->times.identity;
        if (identity && thread == current_thread)
            write_reading(thread->number, READING_AT_OWN_EXIT, read_own(thread));
        else if (identity)
            end_other((uint32_t)(identity >> 32), (uint32_t)identity);
    }
}
