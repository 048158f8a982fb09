#include "collector/runtime/shell.h"

#include "collector/runtime/exec.h"
#include "collector/runtime/next.h"
#include "collector/runtime/runtime.h"

#include <errno.h>
#include <paths.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct pipeline {
    struct pipeline *next;
    FILE *stream;
    int fd;
    pid_t child;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct pipeline *_Atomic pipelines;
/* SIGINT and SIGQUIT are ignored for as long as any thread is in system. */
static struct sigaction saved_interrupt, saved_quit;
static int waiting_threads;

void shell_after_fork(void)
{
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static bool follows_children(void)
{
    return runtime.control && runtime.control->follows_children && !runtime.has_retired;
}

static int spawn_shell(pid_t *child, const char *command, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes)
{
    char *const arguments[] = {"sh", "-c", (char *)command, NULL};
    return exec_spawn(child, _PATH_BSHELL, actions, attributes, arguments, environ);
}

static int wait_for(pid_t child)
{
    int status;
    while (waitpid(child, &status, 0) != child)
        if (errno != EINTR)
            return -1;
    return status;
}

/* Fills `to_reset` with those that the shell must get back at their defaults. */
static void ignore_interrupts(sigset_t *to_reset)
{
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    pthread_mutex_lock(&mutex);
    if (waiting_threads++ == 0) {
        sigaction(SIGINT, &ignore, &saved_interrupt);
        sigaction(SIGQUIT, &ignore, &saved_quit);
    }
    sigemptyset(to_reset);
    if (saved_interrupt.sa_handler != SIG_IGN)
        sigaddset(to_reset, SIGINT);
    if (saved_quit.sa_handler != SIG_IGN)
        sigaddset(to_reset, SIGQUIT);
    pthread_mutex_unlock(&mutex);
}

static void restore_interrupts(void)
{
    pthread_mutex_lock(&mutex);
    if (--waiting_threads == 0) {
        sigaction(SIGINT, &saved_interrupt, NULL);
        sigaction(SIGQUIT, &saved_quit, NULL);
    }
    pthread_mutex_unlock(&mutex);
}

static void abandon_shell(void *child)
{
    kill(*(const pid_t *)child, SIGKILL);
    wait_for(*(const pid_t *)child);
    restore_interrupts();
}

static int wait_or_be_cancelled(pid_t child)
{
    volatile int status;
    pthread_cleanup_push(abandon_shell, &child);
    status = wait_for(child);
    pthread_cleanup_pop(0);
    return status;
}

EXPORTED int system(const char *command)
{
    if (!command || !follows_children())
        return NEXT(system)(command);
    sigset_t to_reset, child_signal, mask;
    ignore_interrupts(&to_reset);
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    sigemptyset(&mask);
    pthread_sigmask(SIG_BLOCK, &child_signal, &mask);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setsigdefault(&attributes, &to_reset);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    pid_t child;
    const int error = spawn_shell(&child, command, NULL, &attributes);
    posix_spawnattr_destroy(&attributes);
    const int status = error ? W_EXITCODE(127, 0) : wait_or_be_cancelled(child);

    restore_interrupts();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (error)
        errno = error;
    return status;
}

/* Runs the shell with `fd` as its descriptor `target`. Returns 0 or an error number. */
static int start_pipeline(struct pipeline *pipeline, const char *command, int fd, int target)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, fd, target);
    pthread_mutex_lock(&mutex);
    for (const struct pipeline *other = pipelines; other && !error; other = other->next)
        if (other->fd != target)
            error = posix_spawn_file_actions_addclose(&actions, other->fd);
    error = error ? error : spawn_shell(&pipeline->child, command, &actions, NULL);
    if (!error) {
        pipeline->next = pipelines;
        pipelines = pipeline;
    }
    pthread_mutex_unlock(&mutex);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    bool reads = false, writes = false, closes_on_exec = false, is_valid = true;
    for (const char *letter = mode; *letter; letter++) {
        reads |= *letter == 'r';
        writes |= *letter == 'w';
        closes_on_exec |= *letter == 'e';
        is_valid &= *letter == 'r' || *letter == 'w' || *letter == 'e';
    }
    int ends[2];
    if (!is_valid || reads == writes || !follows_children() || pipe2(ends, O_CLOEXEC))
        return NEXT(popen)(command, mode);
    const int ours = ends[writes], theirs = ends[reads];
    struct pipeline *pipeline = malloc(sizeof *pipeline);
    FILE *stream = pipeline ? fdopen(ours, reads ? "r" : "w") : NULL;
    if (stream)
        *pipeline = (struct pipeline){.stream = stream, .fd = ours};
    const int error =
        stream ? start_pipeline(pipeline, command, theirs, reads ? STDOUT_FILENO : STDIN_FILENO)
               : ENOMEM;
    sys_close(theirs);
    if (!error) {
        SYS(SYS_fcntl, ours, F_SETFD, closes_on_exec ? FD_CLOEXEC : 0);
        return stream;
    }
    if (stream)
        NEXT(fclose)(stream);
    else
        sys_close(ours);
    free(pipeline);
    errno = error;
    return NULL;
}

/* The shell behind `stream`, which is then forgotten; 0 if it is not one of ours. */
static pid_t take_child(const FILE *stream)
{
    if (!pipelines)
        return 0;
    pthread_mutex_lock(&mutex);
    struct pipeline *previous = NULL, *pipeline = pipelines;
    for (; pipeline && pipeline->stream != stream; pipeline = pipeline->next)
        previous = pipeline;
    if (pipeline && previous)
        previous->next = pipeline->next;
    else if (pipeline)
        pipelines = pipeline->next;
    pthread_mutex_unlock(&mutex);
    const pid_t child = pipeline ? pipeline->child : 0;
    free(pipeline);
    return child;
}

static int close_pipeline(FILE *stream, pid_t child)
{
    const int closed = NEXT(fclose)(stream);
    const int status = wait_for(child);
    return status ? status : closed;
}

EXPORTED int pclose(FILE *stream)
{
    const pid_t child = take_child(stream);
    return child ? close_pipeline(stream, child) : NEXT(pclose)(stream);
}

/* In glibc this is the same as pclose, and programs rely on that. */
EXPORTED int fclose(FILE *stream)
{
    const pid_t child = take_child(stream);
    return child ? close_pipeline(stream, child) : NEXT(fclose)(stream);
}
