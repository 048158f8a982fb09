#include "collector/wall/namespaces.h"

#include "collector/outside/target.h"
#include "collector/record/process.h"

#include <sys/stat.h>
#include <unistd.h>

static uint32_t namespace_at(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : (uint32_t)status.st_ino;
}

uint32_t namespace_own(void)
{
    return namespace_at("/proc/self/ns/pid");
}

pid_t namespace_find_process(uint32_t pid_namespace, pid_t inner_pid)
{
    g_autoptr(GArray) family = target_children(getpid());
    for (guint i = 0; i < family->len; i++) {
        const pid_t pid = g_array_index(family, pid_t, i);
        g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", pid);
        if (namespace_at(path) == pid_namespace && process_inner_id(pid) == inner_pid)
            return pid;
        g_autoptr(GArray) children = target_children(pid);
        g_array_append_vals(family, children->data, children->len);
    }
    return 0;
}

/* It is new, so it is near the end. */
pid_t namespace_find_thread(pid_t pid, pid_t inner_tid)
{
    g_autoptr(GArray) threads = target_threads(pid);
    for (guint i = threads->len; i--;)
        if (process_inner_thread_id(g_array_index(threads, pid_t, i)) == inner_tid)
            return g_array_index(threads, pid_t, i);
    return 0;
}
