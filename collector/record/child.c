#include "collector/record/child.h"

#include "collector/plan/plan.h"
#include "collector/record/process.h"
#include "common/base/sys.h"
#include "common/host/files.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_SIGNAL_BASE = 128 };

void child_prepare(struct child *child)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    *child = (struct child){.adopts_orphans = getpid() == 1 || is_subreaper};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &child->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->on_child_signal);
}

static bool is_text(const char *path)
{
    char start[128];
    auto_close const int fd = open_regular(path, NULL);
    const ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);
    return size >= 0 && !memchr(start, '\0', (size_t)size);
}

/* Waits for the word on `connection`, and reports a failure there. */
static _Noreturn void become_program(const struct child *child, int connection, const char *path,
                                     char *const arguments[], char *const environment[])
{
    char word = 0;
    if (recv(connection, &word, 1, 0) != 1)
        _exit(1);
    if (child->adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigaction(SIGCHLD, &child->on_child_signal, NULL);
    sigprocmask(SIG_SETMASK, &child->mask, NULL);
    execve(path, arguments, environment);
    const int error = errno;
    if (error == ENOEXEC && is_text(path)) /* a script without #!, which this gives to the shell */
        execvpe(path, arguments, environment);
    send(connection, &error, sizeof error, MSG_NOSIGNAL);
    _exit(1);
}

int child_fork(struct child *child, const char *path, char *const arguments[],
               char *const environment[])
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return -errno;
    child->pid = fork();
    if (child->pid == 0) {
        close(ends[0]);
        become_program(child, ends[1], path, arguments, environment);
    }
    const int error = child->pid < 0 ? -errno : 0;
    close(ends[1]);
    if (error) {
        close(ends[0]);
        return error;
    }
    child->connection = ends[0];
    child->sentinel = sentinel_start(child->pid);
    return 0;
}

void child_abandon(const struct child *child)
{
    sentinel_dismiss(&child->sentinel);
    close(child->connection);
    waitpid(child->pid, NULL, 0);
}

int child_release(struct child *child)
{
    int error = 0;
    child->start_time = sys_clock(CLOCK_MONOTONIC);
    send(child->connection, "", 1, MSG_NOSIGNAL);
    if (recv(child->connection, &error, sizeof error, MSG_WAITALL) > 0)
        child_abandon(child);
    else
        close(child->connection);
    return error;
}

/* Takes the default action of a signal. */
static void suffer(int number)
{
    const sigset_t one = SIGNAL_SET(number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
}

static void stop_with_program(const struct child *child, int number)
{
    /* If the group had the signal, ours is used up below, so the sentinel's must be too. */
    sentinel_had(&child->sentinel, number);
    sentinel_await_program(&child->sentinel);
    /* The watcher of blocked threads stops with us, and should see why. It takes two looks. */
    g_usleep(3 * LONGEST_QUIET_SLOT_MS * 1000UL);
    sigset_t pending;
    sigpending(&pending);
    /* A pending SIGCONT has yet to be passed on, and stopping would discard it. */
    if (process_is_stopped(child->pid) && !sigismember(&pending, SIGCONT))
        suffer(number);
}

static void pass_on(const struct child *child, struct control *control, const siginfo_t *info)
{
    const int number = info->si_signo;
    const bool has_sender = info->si_code <= 0;
    const bool is_to_group = sentinel_had(&child->sentinel, number) &&
                             !(number == SIGCONT && process_is_stopped(child->pid));
    if (has_sender && (info->si_pid == getpid() || info->si_pid == child->sentinel.pid))
        return;
    const bool toggles = number == control->toggle_signal;
    if (toggles && child->has_no_runtime)
        control_toggle(control, sys_clock(CLOCK_MONOTONIC), true);
    /* Bare, a program that makes a group of its own would have stayed in the one that we lead. */
    if (is_to_group && (getpgid(child->pid) == getpgrp() || getpgrp() != getpid()))
        return;
    if (toggles && child->has_no_runtime &&
        (info->si_pid == child->pid || !process_catches(child->pid, number)))
        return;
    if (has_sender && info->si_pid == child->pid)
        kill(getppid(), number); /* meant for its parent, as when a server says that it is ready */
    else if (toggles && !process_catches(child->pid, number))
        control_toggle(control, sys_clock(CLOCK_MONOTONIC),
                       true); /* no runtime is there to do it */
    else if (info->si_code == SI_QUEUE)
        sigqueue(child->pid, number, info->si_value);
    else
        kill(child->pid, number);
}

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * 1000;
}

/* Those that were started from outside the namespace, or by whoever then ran us. */
static void reap_other_children(const struct child *child)
{
    for (siginfo_t ended = {0};
         waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid &&
         ended.si_pid != child->pid && ended.si_pid != child->sentinel.pid;
         ended.si_pid = 0)
        waitpid(ended.si_pid, NULL, 0);
}

/* Like wait4 without blocking, but first reads what waiting would take away. */
static pid_t reap(pid_t pid, int transfers, int *status, struct rusage *usage,
                  struct run_summary *counted)
{
    siginfo_t change = {0};
    if (waitid(P_PID, (id_t)pid, &change, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
        !change.si_pid)
        return 0;
    process_read_transfers(transfers, counted);
    return wait4(pid, status, WNOHANG | WUNTRACED, usage);
}

void child_wait(const struct child *child, struct control *control, struct run_summary *summary)
{
    sigset_t all;
    sigfillset(&all);
    struct rusage usage = {0};
    int status = 0;
    auto_close const int transfers = process_open_transfers(child->pid);
    struct run_summary counted = {0};
    for (;;) {
        siginfo_t info;
        reap_other_children(child);
        const pid_t changed = reap(child->pid, transfers, &status, &usage, &counted);
        if (changed && !WIFSTOPPED(status))
            break;
        if (changed)
            stop_with_program(child, WSTOPSIG(status));
        else if (sigwaitinfo(&all, &info) > 0 && (info.si_signo != SIGCHLD || info.si_code <= 0))
            pass_on(child, control, &info);
    }
    sentinel_dismiss(&child->sentinel);
    *summary = (struct run_summary){.exit_status = WIFEXITED(status)
                                                       ? WEXITSTATUS(status)
                                                       : STATUS_SIGNAL_BASE + WTERMSIG(status),
                                    .fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                                    .elapsed = sys_clock(CLOCK_MONOTONIC) - child->start_time,
                                    .user_time = nanoseconds_of(usage.ru_utime),
                                    .system_time = nanoseconds_of(usage.ru_stime),
                                    .minor_faults = (uint64_t)usage.ru_minflt,
                                    .major_faults = (uint64_t)usage.ru_majflt,
                                    .reads = counted.reads,
                                    .writes = counted.writes};
}

void child_imitate_death(int signal_number)
{
    prctl(PR_SET_DUMPABLE, 0); /* unlike a limit of 0, this also holds for a piped core_pattern */
    suffer(signal_number);
    _exit(STATUS_SIGNAL_BASE + signal_number);
}
