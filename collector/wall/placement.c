#include "collector/wall/placement.h"

#include "common/base/sys.h"

#include <sys/prctl.h>
#include <sys/resource.h>

enum { SHORTEST_STAY = 30 * NS_PER_MS, LONGEST_STAY = NS_PER_SECOND };

/* So that we get a CPU as soon as we wake: by priority if that is allowed, and since Linux 6.12 by
 * asking for short turns. */
void placement_begin(struct placement *placement)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t turn, deadline, period;
    } wish = {.size = sizeof wish, .nice = getpriority(PRIO_PROCESS, 0), .turn = 100000};
    if (sched_getscheduler(0) == SCHED_OTHER)
        SYS(SYS_sched_setattr, 0, &wish, 0);
    setpriority(PRIO_PROCESS, 0, PRIO_MIN);
    prctl(PR_SET_TIMERSLACK, 1);
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
}

void placement_review(struct placement *placement, bool has_missed_waits, uint64_t now)
{
    const uint64_t stay = now - placement->moved_at;
    const int cpu = sched_getcpu();
    cpu_set_t others = placement->allowed;
    if (has_missed_waits && stay >= SHORTEST_STAY && cpu >= 0 && CPU_COUNT(&others) > 1) {
        CPU_CLR((size_t)cpu, &others);
        placement->moved_at = now;
    } else if (placement->moved_at && stay >= LONGEST_STAY) {
        placement->moved_at = 0;
    } else {
        return;
    }
    sched_setaffinity(0, sizeof others, &others);
}
