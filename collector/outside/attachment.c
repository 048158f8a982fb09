#include "collector/outside/attachment.h"

#include "collector/outside/target.h"
#include "collector/record/process.h"
#include "common/base/sys.h"
#include "common/store/archive.h"
#include "common/store/notes.h"

#include <errno.h>
#include <unistd.h>

/* Glances are rarer if the list is long. */
enum { GLANCE = 10 * NS_PER_MS, PAUSE_PER_COST = 50, MOST_NAMED = 8 };

static bool check(pid_t pid, GError **error)
{
    const pid_t group = process_of_thread(pid);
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
    const enum target_access access = target_access(pid);
    if (access == TARGET_ENDED || pid == getpid())
        return fail(error, FAILURE_INPUT,
                    "process %d has ended, is the kernel's, or is collect itself; give another",
                    pid);
    if (access == TARGET_DENIED)
        return fail(error, FAILURE_INPUT,
                    "no permission to look into process %d: it is another user's, has privileges, "
                    "or has cleared PR_SET_DUMPABLE; run collect as root, or with CAP_SYS_PTRACE",
                    pid);
    return access != TARGET_FOREIGN ||
           fail(error, FAILURE_INPUT, "process %d cannot be profiled: %s", pid,
                obstacle_text(OBSTACLE_FOREIGN));
}

GStrv attachment_command(const GArray *pids, GError **error)
{
    for (guint i = 0; i < pids->len; i++)
        if (!check(g_array_index(pids, pid_t, i), error))
            return NULL;
    const pid_t pid = g_array_index(pids, pid_t, 0);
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

static void warn_of(const struct family *family, enum membership state, const char *reason)
{
    g_autoptr(GArray) pids = family_select(family, state);
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(pids->len, MOST_NAMED); i++)
        g_string_append_printf(list, "%s%d", i ? ", " : "", g_array_index(pids, pid_t, i));
    if (pids->len)
        say("warning: %u running %s not recorded (%s%s): %s", pids->len,
            pids->len == 1 ? "child is" : "children are", list->str,
            pids->len > MOST_NAMED ? ", ..." : "", reason);
}

void attachment_announce(const struct options *asked, const struct family *family)
{
    warn_of(family, MEMBER_DENIED, "no permission; run collect as root, or with CAP_SYS_PTRACE");
    warn_of(family, MEMBER_FOREIGN, obstacle_text(OBSTACLE_FOREIGN));
    warn_of(family, MEMBER_UNAFFORDABLE, "too few file descriptors; raise 'ulimit -Hn'");
    g_autoptr(GArray) probed = family_select(family, MEMBER_PROBED);
    if (asked->is_quiet)
        return;
    if (probed->len == 1)
        say("attached to process %d; Ctrl-C ends the recording, and the process runs on",
            asked->pid);
    else
        say("attached to %u processes; Ctrl-C ends the recording, and they run on", probed->len);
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

void attachment_wait(struct ledger *ledger, struct control *control, struct run_summary *summary)
{
    const sigset_t awaited = awaited_signals(control);
    const uint64_t start = sys_clock(CLOCK_MONOTONIC);
    uint64_t interval = GLANCE;
    for (uint64_t now = start; now < control->record_until; now = sys_clock(CLOCK_MONOTONIC)) {
        const uint64_t span = MIN(control->record_until - now, MIN(interval, NS_PER_SECOND - 1));
        const int number = sigtimedwait(&awaited, NULL, &(struct timespec){.tv_nsec = (long)span});
        if (number > 0 && number != control->toggle_signal)
            break;
        if (number > 0)
            control_toggle(control, now, true);
        const uint64_t before = sys_clock(CLOCK_THREAD_CPUTIME_ID);
        if (!ledger_glance(ledger))
            break;
        interval = MAX(GLANCE, PAUSE_PER_COST * (sys_clock(CLOCK_THREAD_CPUTIME_ID) - before));
    }
    *summary = (struct run_summary){.exit_status = STATUS_UNKNOWN,
                                    .elapsed = sys_clock(CLOCK_MONOTONIC) - start};
    ledger_close(ledger, summary);
}

void attachment_keep_maps(const struct family *family, const struct live_run *recorded,
                          const char *experiment)
{
    for (guint i = 0; i < family->members->len; i++) {
        const struct member *member = family->members->pdata[i];
        if (member->map < 0)
            continue;
        g_autofree char *stream = run_stream_path(recorded, member->stream);
        g_autofree char *path =
            archive_jit_map_path(experiment, &(struct stream_index){.path = stream});
        g_autoptr(GError) error = NULL;
        if (!archive_store(path, member->map, &error))
            say("warning: generated code will have no names: %s", error->message);
    }
}
