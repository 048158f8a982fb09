/* family fork|kill|CALLS: data that crosses a fork and an exec; a run that is killed; or a chain of
 * that many calls, each of which reads what the one before wrote. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline, noipa))

volatile long shared;

SEPARATE void set(void)
{
    shared = 1;
}

SEPARATE void get(void)
{
    (void)shared;
}

SEPARATE void step(void)
{
    shared++;
}

int main(int count, char **arguments)
{
    (void)count;
    set();
    get();
    for (long calls = atol(arguments[1]); calls > 0; calls--)
        step();
    if (strcmp(arguments[1], "kill") == 0) {
        const pid_t parent = getpid();
        if (!fork())
            _exit(kill(parent, SIGKILL));
        pause();
    }
    if (strcmp(arguments[1], "fork") != 0)
        return 0;
    if (fork()) {
        wait(NULL);
        return 0;
    }
    get();
    execl("./absent", "absent", NULL);
    get();
    execl(arguments[0], arguments[0], "0", NULL);
    return 1;
}
