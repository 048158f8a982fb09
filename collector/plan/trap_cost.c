#include "collector/plan/trap_cost.h"

#include "common/base/sys.h"
#include "common/host/files.h"

#include <linux/hw_breakpoint.h>

enum { ROUNDS = 8, ACCESSES = 64 };

static uint64_t least_cost(struct perf_event_attr attr)
{
    static volatile uint64_t variable;
    attr.bp_addr = (uintptr_t)&variable;
    attr.bp_len = HW_BREAKPOINT_LEN_8;
    attr.sample_period = attr.disabled = 0;
    auto_close const int fd = (int)SYS(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    uint64_t least = UINT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t start = sys_clock(CLOCK_THREAD_CPUTIME_ID);
        for (uint64_t i = 0; i < ACCESSES; i++)
            variable = i;
        const uint64_t taken = sys_clock(CLOCK_THREAD_CPUTIME_ID) - start;
        least = MIN(least, taken);
    }
    return fd < 0 ? 0 : least / ACCESSES;
}

uint64_t trap_cost_measure(const struct plan *made)
{
    for (uint32_t i = 0; i < made->source_count; i++)
        if (made->sources[i].attr.type == PERF_TYPE_BREAKPOINT)
            return least_cost(made->sources[i].attr);
    return 0;
}
