#include "collector/outside/target.h"

#include "collector/outside/titles.h"
#include "collector/protocol/program.h"
#include "collector/record/process.h"
#include "common/base/sys.h"
#include "common/host/files.h"
#include "common/perf/moved_text.h"

#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum {
    STAT_STATE,
    STAT_USER = 11,
    STAT_SYSTEM,
    STAT_CHILDREN_USER,
    STAT_CHILDREN_SYSTEM,
    STAT_THREADS = 17,
    STAT_BIRTH = 19
};

enum { LONGEST_TICK = 10 * NS_PER_MS };

static uint64_t number_of(const char *text)
{
    return g_ascii_strtoull(text, NULL, 10);
}

bool target_state(pid_t pid, struct target_state *state)
{
    g_autofree char *text = file_text("/proc/%d/stat", pid);
    const char *name_end = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + strlen(") ") : "", " ", 0);
    clockid_t clock;
    struct timespec used;
    if (g_strv_length(fields) <= STAT_BIRTH || clock_getcpuclockid(pid, &clock) ||
        clock_gettime(clock, &used))
        return false;
    const uint64_t tick = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    *state = (struct target_state){
        .birth = number_of(fields[STAT_BIRTH]),
        .user_time = number_of(fields[STAT_USER]) * tick,
        .system_time = number_of(fields[STAT_SYSTEM]) * tick,
        .cpu_time = (uint64_t)used.tv_sec * NS_PER_SECOND + (uint64_t)used.tv_nsec,
        .children_user_time = number_of(fields[STAT_CHILDREN_USER]) * tick,
        .children_system_time = number_of(fields[STAT_CHILDREN_SYSTEM]) * tick,
        .is_reaped = *fields[STAT_STATE] == 'X',
        .has_ended = strchr("ZX", *fields[STAT_STATE]) && number_of(fields[STAT_THREADS]) <= 1};
    return true;
}

GArray *target_threads(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GPtrArray) names = list_folder(folder, "");
    GArray *threads = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < names->len; i++)
        g_array_append_vals(threads, &(pid_t){(pid_t)number_of(names->pdata[i])}, 1);
    return threads;
}

static bool has_memory(pid_t tid)
{
    g_autofree char *sizes = file_text("/proc/%d/statm", tid);
    return sizes && number_of(sizes);
}

GArray *target_children(pid_t pid)
{
    g_autoptr(GArray) threads = target_threads(pid);
    GArray *all = g_array_new(false, false, sizeof(pid_t));
    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *children =
            file_text("/proc/%d/task/%d/children", pid, g_array_index(threads, pid_t, i));
        for (char *at = children; at && g_ascii_isdigit(*at); at += *at == ' ')
            g_array_append_vals(all, &(pid_t){(pid_t)g_ascii_strtoll(at, &at, 10)}, 1);
    }
    return all;
}

GArray *target_descendants(const GArray *pids)
{
    GArray *all = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_hash_table_add(seen, GINT_TO_POINTER(getpid()));
    for (guint i = 0, next = 0; i < pids->len; i++) {
        if (g_hash_table_add(seen, GINT_TO_POINTER(g_array_index(pids, pid_t, i))))
            g_array_append_val(all, g_array_index(pids, pid_t, i));
        for (; next < all->len; next++) {
            g_autoptr(GArray) children = target_children(g_array_index(all, pid_t, next));
            for (guint j = 0; j < children->len; j++)
                if (g_hash_table_add(seen, GINT_TO_POINTER(g_array_index(children, pid_t, j))))
                    g_array_append_val(all, g_array_index(children, pid_t, j));
        }
    }
    return all;
}

pid_t target_child_known_as(pid_t parent, pid_t number)
{
    if (process_inner_id(parent) == parent)
        return number;
    g_autoptr(GArray) children = target_children(parent);
    for (guint i = children->len; i--;)
        if (process_inner_id(g_array_index(children, pid_t, i)) == number)
            return g_array_index(children, pid_t, i);
    return 0;
}

pid_t target_living_thread(pid_t pid)
{
    if (has_memory(pid))
        return pid;
    g_autoptr(GArray) threads = target_threads(pid);
    for (guint i = 0; i < threads->len; i++)
        if (has_memory(g_array_index(threads, pid_t, i)))
            return g_array_index(threads, pid_t, i);
    return 0;
}

enum target_access target_access(pid_t pid)
{
    const pid_t living = target_living_thread(pid);
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", living);
    g_autoptr(GArray) mappings = target_mappings(pid);
    if (!mappings->len) /* the kernel makes the same check for a perf event */
        return target_living_thread(pid) ? TARGET_DENIED : TARGET_ENDED;
    return program_examine(program, NULL, NULL).obstacle == OBSTACLE_FOREIGN ? TARGET_FOREIGN
                                                                             : TARGET_OPEN;
}

int target_open_map(pid_t pid)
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
    if (fd >= 0 && map.st_uid == process.st_uid && modified_time(&map) + LONGEST_TICK >= birth)
        return fd;
    close_descriptor(&fd);
    return -1;
}

GBytes *target_command(uint32_t pid)
{
    size_t size = 0;
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", target_living_thread((pid_t)pid)),
                    *words = NULL;
    if (!g_file_get_contents(path, &words, &size, NULL) || !*words)
        return NULL;
    /* A program that sets its own title pads it, or leaves no terminator. */
    while (!words[size - 1])
        size--;
    return g_bytes_new(words, size + 1);
}

static void clear_mapping(void *element)
{
    g_free(((struct target_mapping *)element)->path);
}

static struct target_mapping parse_mapping(char *at)
{
    struct target_mapping mapping = {.start = g_ascii_strtoull(at, &at, 16)};
    mapping.end = g_ascii_strtoull(at + 1, &at, 16);
    mapping.is_executable = at[strlen(" rw")] == 'x';
    mapping.offset = g_ascii_strtoull(at + strlen(" rwxp"), &at, 16);
    at += 1 + strcspn(at + 1, " "); /* the device */
    mapping.inode = g_ascii_strtoull(at, &at, 10);
    g_auto(GStrv) lines = g_strsplit(at + strspn(at, " "), "\\012", 0); /* the only escape */
    mapping.path = g_strjoinv("\n", lines);
    return mapping;
}

GArray *target_mappings(pid_t pid)
{
    GArray *mappings = g_array_new(false, false, sizeof(struct target_mapping));
    g_array_set_clear_func(mappings, clear_mapping);
    g_autofree char *text = file_text("/proc/%d/maps", target_living_thread(pid));
    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        const struct target_mapping mapping = parse_mapping(line);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

static struct region region_of(const GArray *mappings, guint index, struct mapped_files *files)
{
    const struct target_mapping *mapping = &g_array_index(mappings, struct target_mapping, index);
    const struct mapped_file file = {.path = mapping->path, .inode = mapping->inode};
    return (struct region){.start = mapping->start,
                           .end = mapping->end,
                           .offset = mapping->offset,
                           .file = mapped_files_intern(files, file),
                           .is_executable = mapping->is_executable};
}

struct region target_region(pid_t pid, const GArray *mappings, guint index,
                            struct mapped_files *files)
{
    struct region region = region_of(mappings, index, files);
    for (guint near = index ? index - 1 : 1;
         region.is_executable && near <= index + 1 && near < mappings->len; near += 2) {
        const struct region neighbour = region_of(mappings, near, files);
        restore_moved_text(&region, &neighbour, files, (uint32_t)pid);
    }
    return region;
}

void target_describe(pid_t pid, struct tasks *tasks)
{
    g_autoptr(GArray) threads = target_threads(pid);
    for (guint i = 0; i < threads->len; i++) {
        const pid_t tid = g_array_index(threads, pid_t, i);
        g_autofree char *name = file_text("/proc/%d/comm", tid);
        task_thread_rename(tasks_thread(tasks, (uint32_t)pid, (uint32_t)tid),
                           name ? g_strchomp(name) : "");
    }
    struct task_thread *first = tasks_thread(tasks, (uint32_t)pid, (uint32_t)pid);
    first->process->parent_pid = (uint32_t)process_parent(pid);
    first->process->command = titles_plain_command((uint32_t)pid);
    g_autoptr(GArray) mappings = target_mappings(pid);
    for (guint i = 0; i < mappings->len; i++)
        task_process_map(tasks, first->process, target_region(pid, mappings, i, &tasks->files));
    task_thread_builder(tasks, first);
    titles_look(first->process, tasks->now);
    for (guint i = 0; i < threads->len && tasks->on_life; i++)
        task_thread_builder(
            tasks, tasks_thread(tasks, (uint32_t)pid, (uint32_t)g_array_index(threads, pid_t, i)));
}
