/* Takes hold of the stream before a call that may end the process's access to it. collect would
 * lend it too, but a daemon outlives collect. */
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"
#include "collector/runtime/stream_file.h"

#include <unistd.h>

EXPORTED int setuid(uid_t user)
{
    stream_file_hold();
    return NEXT(setuid)(user);
}

EXPORTED int seteuid(uid_t effective)
{
    stream_file_hold();
    return NEXT(seteuid)(effective);
}

EXPORTED int setreuid(uid_t real, uid_t effective)
{
    stream_file_hold();
    return NEXT(setreuid)(real, effective);
}

EXPORTED int setresuid(uid_t real, uid_t effective, uid_t saved)
{
    stream_file_hold();
    return NEXT(setresuid)(real, effective, saved);
}

EXPORTED int chroot(const char *path)
{
    stream_file_hold();
    return NEXT(chroot)(path);
}
