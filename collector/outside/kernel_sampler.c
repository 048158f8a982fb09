#include "collector/outside/kernel_sampler.h"

#include "collector/outside/originals.h"
#include "collector/outside/probes.h"
#include "common/base/sys.h"
#include "common/host/files.h"

#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* The samples only divide up the runtime's, which come at the kernel's ticks. And the clock costs
 * time in user mode too, and at each switch of threads. So it is slower than the runtime's. */
enum { SLOWDOWN = 4, USUAL_PERIOD = SLOWDOWN * INTERVAL_ON };

/* The rings of an ordinary user must leave the runtime's most of what may be locked. */
enum { ROOTS_RING = 1 << 20, USERS_RING = 256 << 10, COPIES_IN_RING = 16, LARGEST_COPY = 32 << 10 };

enum { LONGEST_ROUND_MS = 100 };

struct kernel_sampler {
    struct rings rings;
    GArray *events; /* a descriptor for each processor */
    struct transcribed_event event;
    struct block_sink nowhere; /* the runtime writes the streams */
    struct transcriber *transcriber;
    GPtrArray *outdated_files;
    GThread *thread;
    int stop_fd;
    atomic_bool must_stop;
};

static void discard(struct block_sink *sink, uint32_t stream, enum block_kind kind,
                    struct cursor records)
{
    (void)sink, (void)stream, (void)kind, (void)records;
}

static int open_mapped(void *context, struct mapped_file *file, uint32_t pid)
{
    (void)context;
    return originals_open(file, (pid_t)pid, NULL, NULL);
}

static void take(const struct timed_record *timed, void *context)
{
    struct kernel_sampler *self = context;
    const struct perf_record record = perf_record_at(timed->bytes);
    if (record.type == PERF_RECORD_COMM && record.misc & PERF_RECORD_MISC_COMM_EXEC)
        originals_retire(&self->transcriber->tasks.files, self->outdated_files);
    transcriber_take(self->transcriber, &self->event, timed->bytes, timed->time);
}

static void *work(void *state)
{
    struct kernel_sampler *self = state;
    originals_survive_truncation();
    setpriority(PRIO_PROCESS, (id_t)SYS(SYS_gettid), PRIO_MIN); /* as the observer does */
    for (bool is_last = false; !is_last;) {
        rings_wait(&self->rings, self->stop_fd, (uint64_t)LONGEST_ROUND_MS * NS_PER_MS);
        is_last = self->must_stop;
        rings_drain(&self->rings, take, self);
    }
    return NULL;
}

static bool open_events(struct kernel_sampler *self, const struct live_run *recorded, pid_t pid)
{
    struct perf_event_attr *attr = &self->event.attr;
    const uint64_t asked = recorded->plan->clock_period;
    *attr = probes_kernel_clock(MAX(asked, MIN(asked * SLOWDOWN, USUAL_PERIOD)),
                                (uint32_t)MIN(self->rings.size / COPIES_IN_RING, LARGEST_COPY),
                                recorded->asked->follows_children);
    for (uint32_t i = 0; i < self->rings.count; i++) {
        const struct cpu_ring *ring = &self->rings.all[i];
        const int fd =
            (int)SYS(SYS_perf_event_open, attr, pid, ring->cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0)
            return false;
        g_array_append_val(self->events, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
            return false;
    }
    return true;
}

struct kernel_sampler *kernel_sampler_start(const struct live_run *recorded, pid_t pid)
{
    if (!recorded->kernel_log)
        return NULL;
    struct kernel_sampler *self = g_new(struct kernel_sampler, 1);
    *self = (struct kernel_sampler){.events = g_array_new(false, false, sizeof(int)),
                                    .event = {.metric = NO_METRIC, .kernel_metric = NO_METRIC},
                                    .nowhere = {discard},
                                    .outdated_files = g_ptr_array_new(),
                                    .stop_fd = eventfd(0, EFD_CLOEXEC)};
    self->transcriber = transcriber_new(&self->nowhere, open_mapped, NULL);
    self->transcriber->hides_kernel = self->transcriber->hides_runtime = true;
    self->transcriber->kernel_log = recorded->kernel_log;
    if (rings_open(&self->rings, geteuid() ? USERS_RING : ROOTS_RING, NULL) &&
        open_events(self, recorded, pid))
        self->thread = g_thread_try_new("kernel sampler", work, self, NULL);
    if (!self->thread)
        g_clear_pointer(&self, kernel_sampler_stop);
    return self;
}

void kernel_sampler_stop(struct kernel_sampler *self)
{
    if (!self)
        return;
    for (guint i = 0; i < self->events->len; i++)
        close(g_array_index(self->events, int, i));
    self->must_stop = true;
    eventfd_write(self->stop_fd, 1);
    if (self->thread)
        g_thread_join(self->thread);
    originals_give_back(&self->transcriber->tasks.files, self->outdated_files);
    transcriber_finish(self->transcriber);
    rings_close(&self->rings);
    close_descriptor(&self->stop_fd);
    g_ptr_array_unref(self->outdated_files);
    g_array_unref(self->events);
    g_free(self);
}
