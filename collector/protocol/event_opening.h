/* Opens a perf event, together with the companion that a few need. Safe in a signal handler.
 *
 * The load latency event of Intel's Golden Cove cores works only while a certain other event is
 * counting, so the kernel wants that one before it in a group. Its count is of no interest. */
#pragma once

#include "common/base/sys.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Returns the event's descriptor, or a negative error number. `companion` is the config of the
 * other event, or 0. Its descriptor, or -1, goes to `companion_fd`, and it must outlive the event.
 */
static inline int event_open(const struct perf_event_attr *attr, uint64_t companion, pid_t tid,
                             int cpu, int *companion_fd)
{
    struct perf_event_attr own = *attr; /* the kernel may write its size back */
    struct perf_event_attr leader = {.size = sizeof leader,
                                     .type = attr->type,
                                     .config = companion,
                                     .inherit = attr->inherit,
                                     .inherit_thread = attr->inherit_thread,
                                     .use_clockid = attr->use_clockid,
                                     .clockid = attr->clockid,
                                     .exclude_kernel = 1,
                                     .exclude_hv = 1};
    const int group =
        companion ? (int)SYS(SYS_perf_event_open, &leader, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC) : -1;
    const int fd = companion && group < 0
                       ? group
                       : (int)SYS(SYS_perf_event_open, &own, tid, cpu, group, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        sys_close(group);
    *companion_fd = fd < 0 ? -1 : group;
    return fd;
}
