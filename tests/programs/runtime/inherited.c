/* Prints all that a program inherits, to be compared between a bare and a profiled run. */
#include "burn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

DEFINE_BURNER(work)

int main(int count, char **arguments)
{
    work();
    sigset_t blocked;
    stack_t stack;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        printf("signal %d: %d %p\n", number, sigismember(&blocked, number),
               (void *)action.sa_handler);
    }
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        printf("limit %d: %lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    }
    for (int fd = 0; fd < 4096; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "_=", 2) != 0) /* the shell's note of the command */
            puts(*entry);
    for (int i = 0; i < count; i++)
        puts(arguments[i]);
    sigaltstack(NULL, &stack);
    printf("stack %d, umask %o, loader error %d, ", stack.ss_flags, umask(0), !!dlerror());
    printf("libunwind %d\n",
           dlsym(RTLD_DEFAULT, "unw_backtrace") || dlsym(RTLD_DEFAULT, "ZydisGetVersion"));
    return 0;
}
