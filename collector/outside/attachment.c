#include "collector/outside/attachment.h"

#include "collector/outside/target.h"
#include "collector/outside/totals.h"
#include "collector/protocol/program.h"
#include "collector/record/process.h"
#include "common/base/sys.h"
#include "common/host/files.h"
#include "common/store/notes.h"

#include <errno.h>
#include <unistd.h>

enum { GLANCE = 10 * NS_PER_MS };

static bool check(pid_t pid, GError **error)
{
    const pid_t group = process_of_thread(pid), living = target_living_thread(pid);
    if (!group)
        return fail(
            error, FAILURE_INPUT,
            kill(pid, 0) && errno == ESRCH
                ? "there is no process %d; 'ps -e' lists them"
                : "process %d is hidden by the hidepid option of /proc; run collect as root",
            pid);
    if (group != pid)
        return fail(error, FAILURE_USAGE,
                    "%d is a thread of process %d; give -P %d, and then the analyzer's "
                    "-thread_select",
                    pid, group, group);
    if (!living || pid == getpid())
        return fail(error, FAILURE_INPUT,
                    "process %d has ended, is the kernel's, or is collect itself; give another",
                    pid);
    g_autoptr(GArray) mappings = target_mappings(pid);
    if (!mappings->len) /* the kernel makes the same check for a perf event */
        return fail(error, FAILURE_INPUT,
                    "no permission to look into process %d: it is another user's, has privileges, "
                    "or has cleared PR_SET_DUMPABLE; run collect as root, or with CAP_SYS_PTRACE",
                    pid);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", living);
    return program_examine(program, NULL, NULL).obstacle != OBSTACLE_FOREIGN ||
           fail(error, FAILURE_INPUT, "process %d cannot be profiled: %s", pid,
                obstacle_text(OBSTACLE_FOREIGN));
}

GStrv attachment_command(pid_t pid, GError **error)
{
    if (!check(pid, error))
        return NULL;
    g_autoptr(GBytes) command = target_command((uint32_t)pid);
    size_t size = 0;
    const char *words = command ? g_bytes_get_data(command, &size) : NULL;
    GPtrArray *list = g_ptr_array_new();
    for (size_t at = 0; at < size; at += strlen(words + at) + 1)
        g_ptr_array_add(list, g_strdup(words + at));
    if (!list->len)
        g_ptr_array_add(list, g_strdup_printf("process %d", pid));
    g_ptr_array_add(list, NULL);
    return (GStrv)g_ptr_array_free(list, false);
}

int attachment_open_map(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    g_autofree char *path =
        g_strdup_printf("%s/root/tmp/perf-%d.map", folder, process_inner_id(pid));
    struct target_state state;
    struct stat process, map;
    if (!target_state(pid, &state) || stat(folder, &process))
        return -1;
    /* The birth is in ticks since the boot, and a file's time may lag by one of the kernel's. */
    const uint64_t boot = sys_clock(CLOCK_REALTIME) - sys_clock(CLOCK_BOOTTIME);
    const uint64_t birth = boot + state.birth * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
    const int fd = open_regular(path, &map);
    if (fd >= 0 && map.st_uid == process.st_uid && modified_time(&map) + GLANCE >= birth)
        return fd;
    close_descriptor(&fd);
    return -1;
}

/* A script's background jobs ignore SIGINT, yet sending it is how a script ends a recording. Only
 * nohup is respected. */
static sigset_t awaited_signals(const struct control *control)
{
    struct sigaction on_hangup;
    sigaction(SIGHUP, NULL, &on_hangup);
    sigset_t awaited = SIGNAL_SET(SIGINT, SIGTERM, SIGQUIT);
    if (on_hangup.sa_handler != SIG_IGN)
        sigaddset(&awaited, SIGHUP);
    if (control->toggle_signal)
        sigaddset(&awaited, control->toggle_signal);
    return awaited;
}

void attachment_wait(pid_t pid, struct control *control, struct run_summary *summary)
{
    const sigset_t awaited = awaited_signals(control);
    const uint64_t start = sys_clock(CLOCK_MONOTONIC);
    struct target_state first = {0};
    target_state(pid, &first);
    struct target_state last = first;
    for (uint64_t now = start; now < control->record_until && !last.has_ended;
         now = sys_clock(CLOCK_MONOTONIC)) {
        const struct timespec pause = {.tv_nsec = (long)MIN(control->record_until - now, GLANCE)};
        const int number = sigtimedwait(&awaited, NULL, &pause);
        struct target_state state;
        if (!target_state(pid, &state) || state.birth != first.birth)
            break;
        last = state;
        if (number == control->toggle_signal)
            control_toggle(control, now, true);
        else if (number > 0)
            break;
    }
    *summary = (struct run_summary){.exit_status = STATUS_UNKNOWN,
                                    .elapsed = sys_clock(CLOCK_MONOTONIC) - start,
                                    .user_time = last.user_time - first.user_time,
                                    .system_time = last.system_time - first.system_time};
    totals_rescale(summary, last.cpu_time - first.cpu_time);
}
