#include "collector/record/process.h"

#include "common/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* What follows the label in a file's text, or "". */
static const char *field_in(const char *text, const char *label)
{
    const char *field = text ? strstr(text, label) : NULL;
    return field ? field + strlen(label) : "";
}

static uint64_t status_number(pid_t pid, const char *label, unsigned base)
{
    g_autofree char *status = file_text("/proc/%d/status", pid);
    return g_ascii_strtoull(field_in(status, label), NULL, base);
}

int process_open_transfers(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/io", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static struct transfers transfers_in(const char *text, const char *calls, const char *bytes)
{
    return (struct transfers){g_ascii_strtoull(field_in(text, calls), NULL, 10),
                              g_ascii_strtoull(field_in(text, bytes), NULL, 10)};
}

void process_read_transfers(int fd, struct run_summary *summary)
{
    char text[512];
    const ssize_t length = pread(fd, text, sizeof text - 1, 0);
    text[MAX(length, 0)] = '\0';
    summary->reads = transfers_in(text, "syscr: ", "rchar: ");
    summary->writes = transfers_in(text, "syscw: ", "wchar: ");
}

pid_t process_of_pidfd(int fd)
{
    g_autofree char *facts = file_text("/proc/self/fdinfo/%d", fd);
    return (pid_t)g_ascii_strtoll(field_in(facts, "\nPid:\t"), NULL, 10);
}

static pid_t innermost_id(pid_t pid, const char *label)
{
    g_autofree char *status = file_text("/proc/%d/status", pid);
    const char *numbers = field_in(status, label);
    const char *last = memrchr(numbers, '\t', strcspn(numbers, "\n"));
    return last ? (pid_t)g_ascii_strtoll(last, NULL, 10) : pid;
}

pid_t process_inner_id(pid_t pid)
{
    return innermost_id(pid, "\nNStgid:");
}

pid_t process_inner_thread_id(pid_t tid)
{
    return innermost_id(tid, "\nNSpid:");
}

uint64_t process_descriptor_room(pid_t pid)
{
    return status_number(pid, "\nFDSize:", 10);
}

pid_t process_of_thread(pid_t tid)
{
    return (pid_t)status_number(tid, "\nTgid:\t", 10);
}

pid_t process_parent(pid_t pid)
{
    return (pid_t)status_number(pid, "\nPPid:\t", 10);
}

uid_t process_user(pid_t pid)
{
    return (uid_t)status_number(pid, "\nUid:\t", 10);
}

/* Also true if we cannot tell. */
static bool shares(pid_t pid, const char *part)
{
    g_autofree char *its = g_strdup_printf("/proc/%d/%s", pid, part),
                    *ours = g_strconcat("/proc/self/", part, NULL);
    struct stat one, other;
    return stat(its, &one) || stat(ours, &other) || is_same_file(&one, &other);
}

bool process_shares_our_files(pid_t pid)
{
    return shares(pid, "root") && shares(pid, "ns/mnt");
}

bool process_read_rights(pid_t tid, struct process_rights *rights)
{
    static const char *const labels[] = {"\nUid:\t", "\nGid:\t", "\nGroups:\t", "\nCapEff:\t"};
    bool are_ours = shares(tid, "ns/user");
    g_autofree char *its = file_text("/proc/%d/status", tid),
                    *ours = file_text("/proc/self/status");
    if (!*field_in(its, "\nVmSize:"))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        const char *field = field_in(its, labels[i]);
        are_ours &= strncmp(field, field_in(ours, labels[i]), strcspn(field, "\n") + 1) == 0;
    }
    char *effective;
    g_ascii_strtoull(field_in(its, labels[0]), &effective, 10);
    *rights = (struct process_rights){(uid_t)g_ascii_strtoull(effective, NULL, 10), are_ours};
    return true;
}

bool process_is_stopped(pid_t pid)
{
    g_autofree char *status = file_text("/proc/%d/status", pid);
    return *field_in(status, "\nState:\t") == 'T';
}

bool process_catches(pid_t pid, int signal_number)
{
    return status_number(pid, "\nSigCgt:\t", 16) >> (signal_number - 1) & 1;
}

static bool is_among(int fd, const int kept[])
{
    while (*kept >= 0 && *kept != fd)
        kept++;
    return *kept >= 0;
}

static void close_descriptors(int first, const int kept[], bool only_inherited)
{
    g_autoptr(GPtrArray) names = list_folder("/proc/self/fd", "");
    for (guint i = 0; i < names->len; i++) {
        const int fd = (int)g_ascii_strtoll(names->pdata[i], NULL, 10);
        if (fd >= first && !is_among(fd, kept) && (!only_inherited || fcntl(fd, F_GETFD) == 0))
            close(fd);
    }
}

void process_hide(const int kept[])
{
    prctl(PR_SET_NAME, "stacktally");
    memset(program_invocation_name, ' ', strlen(program_invocation_name));
    close_descriptors(0, kept, false);
}

void process_become_helper(const int kept[])
{
    process_hide(kept);
    process_reserve_standard_streams();
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    g_chdir("/");
}

bool process_has_spare_descriptors(void)
{
    return process_can_spare_descriptors(0);
}

bool process_can_spare_descriptors(uint64_t count)
{
    enum { RESERVE = 64 };
    struct rlimit files = {0};
    allow_many_files();
    getrlimit(RLIMIT_NOFILE, &files);
    auto_close const int lowest_free = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    return lowest_free >= 0 && (uint64_t)lowest_free + count + RESERVE < files.rlim_cur;
}

void process_reserve_standard_streams(void)
{
    int fd = 0;
    do
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close_descriptor(&fd);
}

void process_release_inherited(void)
{
    auto_close const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nothing >= 0) {
        dup2(nothing, STDIN_FILENO);
        dup2(nothing, STDOUT_FILENO);
    }
    close_descriptors(STDERR_FILENO + 1, (const int[]){-1}, true);
}

sigset_t signal_set(const int numbers[])
{
    sigset_t set;
    sigemptyset(&set);
    for (; *numbers; numbers++)
        sigaddset(&set, *numbers);
    return set;
}
