/* false_notice PID FOLDER: tells collect, through the control page in that folder, that the process
 * belongs to its run. */
#include "collector/protocol/control.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    glob_t found;
    if (count < 3 || chdir(arguments[2]) || glob("*" CONTROL_SUFFIX, 0, NULL, &found))
        return 1;
    struct control *control = mmap(NULL, sizeof *control, PROT_READ | PROT_WRITE, MAP_SHARED,
                                   open(found.gl_pathv[0], O_RDWR), 0);
    const uint32_t pid = (uint32_t)strtoul(arguments[1], NULL, 10);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    notices_post(&control->notices,
                 &(struct notice){.stream = ++control->stream_count,
                                  1,
                                  pid,
                                  pid,
                                  .time = now.tv_sec * 1000000000 + now.tv_nsec});
    return usleep(200000);
}
