/* The wrappers of functions that an older glibc lacks. A runtime with the wrappers of -s and -i has
 * those under the same versions, and so leaves this file out. */
#include "collector/restarts/calls.h"
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"

static long wrap_epoll_pwait2(long fd, long events, long count, long timeout, long mask)
{
    return restart_epoll_pwait2(fd, events, count, timeout, mask, 0, 0);
}
EXPORT_SINCE(epoll_pwait2, "GLIBC_2.35");

static long wrap_sem_clockwait(long semaphore, long clock, long deadline)
{
    return restart_sem_clockwait(semaphore, clock, deadline, 0, 0, 0, 0);
}
EXPORT_MOVED(sem_clockwait, "GLIBC_2.30");
