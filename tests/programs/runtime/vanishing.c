/* vanishing HOW FILE: runs the `work` of a library, or a whole program, that has no path by then.
 */
#include "burn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    CHECK(count == 3);
    char *path = arguments[2];
    int fd = open(path, O_RDONLY);
    if (strstr(arguments[1], "memory")) {
        const int copy = memfd_create("copy", 0);
        CHECK(sendfile(copy, fd, NULL, 1 << 30) > 0 &&
              asprintf(&path, "/proc/self/fd/%d", copy) > 0);
        close(fd);
        fd = copy;
    }
    void *library = strstr(arguments[1], "library") ? dlopen(path, RTLD_NOW) : NULL;
    CHECK(unlink(arguments[2]) == 0);
    if (!library)
        fexecve(fd, arguments + 2, environ);
    close(fd);
    ((void (*)(void))dlsym(library, "work"))();
    return 0;
}
