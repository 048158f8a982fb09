#include "collector/record/sentinel.h"

#include "collector/record/process.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AWAIT_PROGRAM = 0 /* any other request is a signal's number */, GLANCE_MS = 50 };

static bool take_pending(int number, pid_t parent)
{
    const sigset_t one = SIGNAL_SET(number);
    siginfo_t info;
    return sigtimedwait(&one, &info, &(struct timespec){0}) == number && info.si_pid != parent;
}

static _Noreturn void stand_guard(int connection, pid_t parent, pid_t program)
{
    /* Whoever signals collect by name must not seem to have signalled the group. */
    process_hide((const int[]){connection, -1});
    for (bool is_waiting = false;;) {
        uint8_t request = 0;
        if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, is_waiting ? GLANCE_MS : -1) <= 0) {
            if (is_waiting && !process_is_stopped(program))
                kill(parent, SIGCONT);
            continue;
        }
        if (recv(connection, &request, 1, 0) != 1)
            break;
        is_waiting = request == AWAIT_PROGRAM;
        if (!is_waiting)
            send(connection, &(bool){take_pending(request, parent)}, 1, MSG_NOSIGNAL);
    }
    kill(program, SIGKILL);
    _exit(0);
}

struct sentinel sentinel_start(pid_t program)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return (struct sentinel){-1, -1};
    const pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        stand_guard(ends[1], parent, program);
    close(ends[1]);
    return (struct sentinel){pid, ends[0]};
}

bool sentinel_had(const struct sentinel *sentinel, int number)
{
    if (sentinel->pid < 0 ||
        send(sentinel->connection, &(uint8_t){(uint8_t)number}, 1, MSG_NOSIGNAL) != 1)
        return false;
    /* SIGSTOP to the group, then SIGCONT to us alone, leaves it stopped. */
    while (poll(&(struct pollfd){sentinel->connection, POLLIN, 0}, 1, GLANCE_MS) <= 0)
        if (process_is_stopped(sentinel->pid))
            kill(sentinel->pid, SIGCONT);
    bool had = false;
    return recv(sentinel->connection, &had, 1, 0) == 1 && had;
}

void sentinel_await_program(const struct sentinel *sentinel)
{
    send(sentinel->connection, &(uint8_t){AWAIT_PROGRAM}, 1, MSG_NOSIGNAL);
}

void sentinel_dismiss(const struct sentinel *sentinel)
{
    if (sentinel->pid > 0) {
        kill(sentinel->pid, SIGKILL);
        waitpid(sentinel->pid, NULL, 0);
    }
    if (sentinel->connection >= 0)
        close(sentinel->connection);
}
