#include "tests/pmu/supervisor.h"

#include "common/host/files.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

bool memory_get(pid_t pid, uint64_t address, void *out, size_t size)
{
    return process_vm_readv(pid, &(struct iovec){out, size}, 1,
                            &(struct iovec){(void *)address, size}, 1, 0) > 0;
}

bool memory_put(pid_t pid, uint64_t address, const void *data, size_t size)
{
    return process_vm_writev(pid, &(struct iovec){(void *)data, size}, 1,
                             &(struct iovec){(void *)address, size}, 1, 0) > 0;
}

/* Our copy of a descriptor of that thread's process, or -1. */
static int copy_descriptor(pid_t tid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", tid), *status = NULL;
    const char *line =
        g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nTgid:") : NULL;
    enum { OF_THREAD = O_EXCL }; /* since Linux 6.9; a passing thread has descriptors of its own */
    int handle = (int)syscall(SYS_pidfd_open, tid, OF_THREAD);
    if (handle < 0 && line)
        handle = (int)syscall(SYS_pidfd_open, strtol(line + strlen("\nTgid:"), NULL, 10), 0);
    const int copy = (int)syscall(SYS_pidfd_getfd, handle, fd, 0);
    close_descriptor(&handle);
    return copy;
}

static int install_filter(bool takes_all_requests)
{
    const uint32_t mask = takes_all_requests ? 0xff00 : UINT32_MAX;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 5, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_openat, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ioctl, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_STMT(BPF_ALU | BPF_AND, mask),
        BPF_JUMP(BPF_JMP | BPF_JEQ, (uint32_t)PERF_EVENT_IOC_PERIOD & mask, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &(struct sock_fprog){G_N_ELEMENTS(rules), rules});
}

void supervisor_start(struct supervisor *supervisor, char *const command[])
{
    int up[2], down[2], number = -1;
    if (pipe2(up, O_CLOEXEC) || pipe2(down, O_CLOEXEC) || (supervisor->child = fork()) < 0)
        err(2, "cannot start %s", command[0]);
    if (!supervisor->child) {
        close(down[1]);
        setenv("LIBPFM_FORCE_PMU", supervisor->family->libpfm_name, true);
        number = install_filter(supervisor->takes_all_requests);
        if (write(up[1], &number, sizeof number) > 0 && read(down[0], &number, 1) == 1)
            execvp(command[0], command);
        _exit(127);
    }
    if (read(up[0], &number, sizeof number) < 0 ||
        (supervisor->listener = copy_descriptor(supervisor->child, number)) < 0)
        errx(STATUS_UNSUPPORTED, "seccomp's user notification is not available here");
    supervisor->root = g_dir_make_tmp("stand-in.XXXXXX", NULL);
    family_write_files(supervisor->family, supervisor->root);
    allow_many_files();
    if (write(down[1], "", 1) < 0)
        err(2, "cannot release %s", command[0]);
}

static int open_file(const struct supervisor *supervisor, const struct seccomp_notif *call)
{
    char path[PATH_MAX] = "";
    if (!memory_get((pid_t)call->pid, call->data.args[1], path, sizeof path - 1) ||
        !(strcmp(path, "/proc/cpuinfo") == 0 || g_str_has_prefix(path, "/sys/bus/event_source/")))
        return LET_THROUGH;
    g_autofree char *ours = g_build_filename(supervisor->root, path, NULL);
    const int fd = open(ours, (int)call->data.args[2]);
    return fd < 0 ? -errno : fd;
}

static int open_event(const struct supervisor *supervisor, const struct seccomp_notif *call)
{
    const __u64 *word = call->data.args;
    const pid_t caller = (pid_t)call->pid;
    auto_close const int group = (int)word[3] < 0 ? -1 : copy_descriptor(caller, (int)word[3]);
    struct open_call opening = {caller, (pid_t)word[1], (int)word[2], group, {0}};
    return memory_get(caller, word[0], &opening.attr, sizeof opening.attr)
               ? supervisor->open_event(&opening)
               : LET_THROUGH;
}

static int control(const struct supervisor *supervisor, const struct seccomp_notif *call)
{
    auto_close const int fd = copy_descriptor((pid_t)call->pid, (int)call->data.args[0]);
    return fd < 0 ? LET_THROUGH
                  : supervisor->control((pid_t)call->pid, fd, (uint32_t)call->data.args[1],
                                        call->data.args[2]);
}

static void answer(const struct supervisor *supervisor, const struct seccomp_notif *call)
{
    const bool opens = call->data.nr != SYS_ioctl;
    int result = !opens                        ? control(supervisor, call)
                 : call->data.nr == SYS_openat ? open_file(supervisor, call)
                                               : open_event(supervisor, call);
    if (opens && result >= 0) {
        auto_close const int fd = result;
        struct seccomp_notif_addfd gift = {.id = call->id,
                                           .flags = SECCOMP_ADDFD_FLAG_SEND,
                                           .srcfd = (uint32_t)fd,
                                           .newfd_flags = O_CLOEXEC};
        if (ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) >= 0)
            return;
        result = -errno;
    }
    struct seccomp_notif_resp response = {
        .id = call->id,
        .error = result == LET_THROUGH ? 0 : result,
        .flags = result == LET_THROUGH ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0};
    ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void supervisor_serve(struct supervisor *supervisor)
{
    auto_close const int child = (int)syscall(SYS_pidfd_open, supervisor->child, 0);
    struct pollfd watched[] = {{supervisor->listener, POLLIN, 0}, {child, POLLIN, 0}};
    while (poll(watched, 2, -1) < 0 || !watched[1].revents) {
        struct seccomp_notif call = {0};
        if (watched[0].revents & POLLIN &&
            ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0)
            answer(supervisor, &call);
    }
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int supervisor_finish(struct supervisor *supervisor)
{
    int status = 0;
    waitpid(supervisor->child, &status, 0);
    nftw(supervisor->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(supervisor->root);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
