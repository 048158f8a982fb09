#include "collector/runtime/spare_room.h"

#include "collector/launch/sys.h"

#include <sched.h>

/* As with vfork, the thread borrows our stack while we sleep, so it must not return from here. */
__attribute__((noinline, flatten)) void with_spare_descriptor(void (*function)(void *),
                                                              void *argument)
{
    if (SYS(SYS_clone, CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_VFORK) != 0)
        return;
    sys_close(0);
    function(argument);
    SYS(SYS_exit, 0);
    __builtin_unreachable();
}
