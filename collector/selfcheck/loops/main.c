#include "collector/protocol/ring.h"
#include "collector/selfcheck/loops/loops.h"
#include "common/base/bytes.h"
#include "common/base/sys.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char **events;
static _Atomic uint64_t count, time_enabled, time_running;
static atomic_bool has_failed;

uint64_t cpu_time(void)
{
    return sys_clock(CLOCK_THREAD_CPUTIME_ID);
}

void print_member(const char *key, uint64_t value)
{
    printf("\"%s\": %" PRIu64 ", ", key, value);
}

void print_address(const char *key, const void *label)
{
    Dl_info ours = {0};
    dladdr(label, &ours);
    printf("\"%s\": \"%#tx\", ", key, (const char *)label - (const char *)ours.dli_fbase);
}

struct plain_count plain_count_begin(void)
{
    struct plain_count counting;
    bool has_more = true;
    for (size_t i = 0; i < MOST_PLAIN_COUNTERS; i++) {
        counting.fds[i] = -1;
        if (!(has_more = has_more && events[i]))
            continue;
        char *rest;
        struct perf_event_attr attr = {.size = sizeof attr,
                                       .type = (uint32_t)strtoul(events[i], &rest, 0),
                                       .read_format = RING_READ_FORMAT,
                                       .exclude_kernel = 1,
                                       .exclude_hv = 1};
        attr.config = strtoull(rest + (*rest == ':'), NULL, 0);
        counting.fds[i] = (int)SYS(SYS_perf_event_open, &attr, SYS(SYS_gettid), -1, -1, 0);
        if (counting.fds[i] < 0)
            has_failed = true;
    }
    return counting;
}

void plain_count_end(const struct plain_count *counting)
{
    uint64_t shortest = 0;
    for (size_t i = 0; i < MOST_PLAIN_COUNTERS; i++) {
        struct counter_reading reading;
        if (read(counting->fds[i], &reading, sizeof reading) != sizeof reading)
            continue;
        count += reading.count;
        time_running += reading.time_running;
        shortest = shortest && shortest < reading.time_enabled ? shortest : reading.time_enabled;
        close(counting->fds[i]);
    }
    time_enabled += shortest;
}

NAMED int main(int argument_count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } loops[] = {{"split", run_split},   {"frames", run_frames},   {"calls", run_calls},
                 {"sled", run_sled},     {"faults", run_faults},   {"writes", run_writes},
                 {"chase", run_chase},   {"guesses", run_guesses}, {"varied", run_varied},
                 {"moving", run_moving}, {"threads", run_threads}, {"sleeps", run_sleeps}};
    for (size_t i = 0; i < COUNT_OF(loops) && argument_count > 1; i++) {
        if (strcmp(arguments[1], loops[i].name) != 0)
            continue;
        events = arguments + 2;
        putchar('{');
        loops[i].run();
        print_member("count", count);
        print_member("enabled", time_enabled);
        print_member("running", has_failed ? 0 : time_running);
        printf("\"cpu\": %" PRIu64 "}\n", sys_clock(CLOCK_PROCESS_CPUTIME_ID));
        return 0;
    }
    fputs("This program is a part of 'collect --self-check'.\n", stderr);
    return 2;
}
