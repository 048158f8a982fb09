/* spawner WAY: runs ./burn, which must exit with 7, in one of the ways that there are. */
#include "burn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static char *const command[] = {"burn", "7", NULL}, *const nothing[] = {NULL};
static const char *way;

static int is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void replace_image(void)
{
    if (is("execl"))
        execl("./burn", "burn", "7", NULL);
    else if (is("execlp"))
        execlp("burn", "burn", "7", NULL);
    else if (is("execle"))
        execle("./burn", "burn", "7", NULL, nothing);
    else if (is("execv") || is("vfork"))
        execv("./burn", command);
    else if (is("execvp"))
        execvp("burn", command);
    else if (is("execvpe"))
        execvpe("burn", command, nothing);
    else if (is("execve"))
        execve("./burn", command, nothing);
    else if (is("fexecve"))
        fexecve(open("burn", O_RDONLY), command, nothing);
    else if (is("syscall"))
        syscall(SYS_execve, "./burn", command, nothing);
    _exit(98);
}

int main(int count, char **arguments)
{
    CHECK(count == 2 && setenv("PATH", "/nonexistent:.", 1) == 0);
    way = arguments[1];
    pid_t child = 0;
    int status = 0;
    if (is("system"))
        status = system("burn 7");
    else if (is("popen"))
        status = pclose(popen("burn 7", "r"));
    else if (is("posix_spawn"))
        CHECK(posix_spawn(&child, "./burn", NULL, NULL, command, nothing) == 0);
    else if (is("posix_spawnp"))
        CHECK(posix_spawnp(&child, "burn", NULL, NULL, command, nothing) == 0);
    else if ((child = is("vfork") ? vfork() : fork()) == 0)
        replace_image();
    CHECK(!child || waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
    return 0;
}
