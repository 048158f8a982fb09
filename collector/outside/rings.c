#include "collector/outside/rings.h"

#include "collector/plan/pmus.h"
#include "common/base/sys.h"
#include "common/host/files.h"

#include <poll.h>
#include <unistd.h>

enum { SMALLEST_RING = 64 << 10, MOST_IN_ALL = 256 << 20, WAKE_AT_PART = 8 };

struct perf_event_attr rings_idle_event(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                   PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                   PERF_SAMPLE_STREAM_ID,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .sample_id_all = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

/* A sample has it after its identifier and PC. Any other record ends with it, the time, the stream
 * and the identifier. */
struct record_task rings_task_of(struct perf_record record)
{
    const size_t word = sizeof(uint64_t);
    struct record_task task;
    memcpy(&task,
           record.type == PERF_RECORD_SAMPLE ? record.body.at + 2 * word
                                             : record.body.end - 4 * word,
           sizeof task);
    return task;
}

/* Of int. A container may hide the list. */
static GArray *online_cpus(void)
{
    g_autofree char *list = file_text("/sys/devices/system/cpu/online");
    if (!list)
        list = g_strdup_printf("0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    return numbers_in_list(list);
}

static size_t mapped_size(const struct rings *rings)
{
    return (size_t)getpagesize() + rings->size;
}

static void unmap_all(struct rings *rings)
{
    for (struct cpu_ring *ring = rings->all; ring < rings->all + rings->count; ring++) {
        if (ring->header)
            munmap(ring->header, mapped_size(rings));
        close_descriptor(&ring->fd);
        ring->header = NULL;
        ring->fd = -1;
    }
}

/* Returns 0, the error number of an open, or -1 if there is no room. */
static int map_all(struct rings *rings)
{
    struct perf_event_attr attr = rings_idle_event();
    attr.watermark = 1;
    attr.wakeup_watermark = (uint32_t)(rings->size / WAKE_AT_PART);
    for (struct cpu_ring *ring = rings->all; ring < rings->all + rings->count; ring++) {
        ring->fd = (int)SYS(SYS_perf_event_open, &attr, 0, ring->cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (ring->fd < 0)
            return -ring->fd;
        ring->header = sys_map(mapped_size(rings), MAP_SHARED, ring->fd, 0);
        if (!ring->header)
            return -1;
    }
    return 0;
}

bool rings_open(struct rings *rings, uint64_t wanted_size, GError **error)
{
    g_autoptr(GArray) cpus = online_cpus();
    rings->count = cpus->len;
    rings->all = g_new(struct cpu_ring, cpus->len);
    for (guint i = 0; i < cpus->len; i++)
        rings->all[i] = (struct cpu_ring){.cpu = g_array_index(cpus, int, i), .fd = -1};
    rings->size = SMALLEST_RING;
    while (rings->size < wanted_size && 2 * rings->size * rings->count <= MOST_IN_ALL)
        rings->size *= 2;
    for (int problem; (problem = map_all(rings)); rings->size /= 2) {
        unmap_all(rings);
        if (problem > 0)
            return fail(error, FAILURE_INPUT,
                        "cannot open a perf event for each processor: %s; check 'ulimit -n'",
                        g_strerror(problem));
        if (rings->size == SMALLEST_RING)
            return fail(error, FAILURE_INPUT,
                        "cannot lock %d KiB for each processor's samples; raise 'ulimit -l' or "
                        "kernel.perf_event_mlock_kb, or end this user's other profilers",
                        SMALLEST_RING >> 10);
    }
    return true;
}

void rings_close(struct rings *rings)
{
    unmap_all(rings);
    for (uint32_t i = 0; i < rings->count; i++)
        g_free(rings->all[i].wrapped);
    g_free(rings->all);
    ordering_clear(&rings->ordering);
    *rings = (struct rings){0};
}

void rings_wait(const struct rings *rings, int other_fd, uint64_t nanoseconds)
{
    struct pollfd watched[rings->count + 1];
    for (uint32_t i = 0; i <= rings->count; i++)
        watched[i] = (struct pollfd){i < rings->count ? rings->all[i].fd : other_fd, POLLIN, 0};
    ppoll(watched, rings->count + 1,
          &(struct timespec){(time_t)(nanoseconds / NS_PER_SECOND),
                             (long)(nanoseconds % NS_PER_SECOND)},
          NULL);
}

static void gather(struct rings *rings, struct cpu_ring *ring, uint64_t limit)
{
    const struct perf_event_attr layout = rings_idle_event();
    const uint8_t *data = (const uint8_t *)ring->header + getpagesize();
    const uint64_t head = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
    while (ring->read_up_to < head) {
        const uint64_t offset = ring->read_up_to % rings->size, to_end = rings->size - offset;
        const void *bytes = data + offset;
        const uint16_t size = ((const struct perf_event_header *)bytes)->size;
        if (size > to_end) {
            bytes = ring->wrapped = ring->wrapped ? ring->wrapped : g_malloc(UINT16_MAX);
            memcpy(mempcpy(ring->wrapped, data + offset, to_end), data, size - to_end);
        }
        const uint64_t time = perf_record_time(&layout, perf_record_at(bytes));
        if (time > limit)
            break;
        ordering_add(&rings->ordering, (struct timed_record){time, bytes, NULL});
        ring->read_up_to += size;
    }
}

/* What a record depends on, such as its mapping, was complete before that record's time. So with
 * the limit taken first, it is found in this round or was in an earlier one, whatever its ring. */
void rings_drain(struct rings *rings, record_taker *take, void *context)
{
    const uint64_t limit = sys_clock(CLOCK_MONOTONIC);
    for (uint32_t i = 0; i < rings->count; i++)
        gather(rings, &rings->all[i], limit);
    ordering_release(&rings->ordering, limit, take, context);
    for (uint32_t i = 0; i < rings->count; i++)
        __atomic_store_n(&rings->all[i].header->data_tail, rings->all[i].read_up_to,
                         __ATOMIC_RELEASE);
}
