// Starts shells with vfork, posix_spawn and system, and computes in between.
// flags: -O2 -g
// stack: main > hot_spawn
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;
static char *const command[] = {"sh", "-c", "exit 7", NULL};

static double cpu_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

__attribute__((noinline)) void hot_spawn(double seconds)
{
    double end = cpu_seconds() + seconds;
    while (cpu_seconds() < end)
        for (volatile int i = 0; i < 200000; i++) {
        }
}

static void expect_exit(const char *how, pid_t child, int code)
{
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child)
        err(1, "%s", how);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != code)
        errx(1, "%s: status %#x", how, status);
}

__attribute__((noinline)) pid_t vfork_exec(const char *path)
{
    pid_t child = vfork();
    if (child == 0) {
        execve(path, command, environ);
        _exit(127);
    }
    return child;
}

int main(void)
{
    for (int round = 0; round < 5; round++) {
        pid_t child;
        expect_exit("vfork", vfork_exec("/bin/sh"), 7);
        expect_exit("vfork, failed exec", vfork_exec("./no-such-program"), 127);
        if (posix_spawn(&child, "/bin/sh", NULL, NULL, command, environ))
            errx(1, "posix_spawn failed");
        expect_exit("posix_spawn", child, 7);
        int status = system("exit 7");
        if (!WIFEXITED(status) || WEXITSTATUS(status) != 7)
            errx(1, "system: status %#x", status);
        hot_spawn(0.06);
    }
    if (waitpid(-1, NULL, WNOHANG) != -1)
        errx(1, "there is a child that this program did not start");
    puts("ok");
    fflush(stdout);
}
