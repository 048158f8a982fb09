#include "collector/outside/titles.h"

#include "collector/outside/target.h"
#include "common/base/sys.h"
#include "common/host/files.h"

/* A new process has no title yet. An old one is looked at less often if there are many. */
enum { FIRST_LOOK = 2 * NS_PER_MS, INTERVAL_PER_PROCESS = 10 * NS_PER_MS, LOOKS_PER_ROUND = 8 };

struct executable {
    pid_t tid;
    char *path;
    struct stat file;
};

/* The path is the process's, which may have another root and folder than we have. */
static bool leads_to(const struct executable *program, const char *path)
{
    g_autofree char *ours =
        g_strdup_printf("/proc/%d/%s/%s", program->tid, *path == '/' ? "root" : "cwd", path);
    struct stat file;
    return !stat(ours, &file) && is_same_file(&file, &program->file);
}

/* By its own name, or through a link such as python3. A login shell has a dash in front. */
static bool is_named_by(const struct executable *program, const char *word)
{
    word += *word == '-';
    g_autofree char *name = g_path_get_basename(word), *own = g_path_get_basename(program->path),
                    *folder = g_path_get_dirname(program->path),
                    *beside = g_build_filename(folder, name, NULL);
    if (leads_to(program, word) || strcmp(word, program->path) == 0)
        return true;
    if (strpbrk(word, " :")) /* a title may end in the program's path */
        return false;
    if (g_str_has_prefix(own, name) || leads_to(program, beside))
        return true;
    g_autofree char *found = g_find_program_in_path(name);
    return found && leads_to(program, found);
}

/* NULL unless the command begins with a title. A plain word with arguments after it is none: the
 * process may have found its program through a PATH that we do not know. Several programs may be
 * links to one file, so a title's first word is preferred if it is one of those. */
static char *program_behind(uint32_t pid, GBytes *command)
{
    size_t size;
    const char *first = g_bytes_get_data(command, &size);
    if (!strpbrk(first, " :") && strlen(first) + 1 < size && first[strlen(first) + 1])
        return NULL;
    struct executable program = {.tid = target_living_thread((pid_t)pid)};
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", program.tid);
    g_autofree char *path = program.path = g_file_read_link(link, NULL);
    if (!path || stat(link, &program.file))
        return NULL;
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    if (is_named_by(&program, first))
        return NULL;
    g_autofree char *word = g_strndup(first, strcspn(first, " :"));
    return g_strdup(*word && is_named_by(&program, word) ? word : path);
}

GBytes *titles_plain_command(uint32_t pid)
{
    g_autoptr(GBytes) command = target_command(pid);
    size_t size = 0;
    const char *words = command ? g_bytes_get_data(command, &size) : NULL;
    g_autofree char *program = words ? program_behind(pid, command) : NULL;
    if (!program)
        return g_steal_pointer(&command);
    const size_t title_size = strlen(words) + 1;
    GString *plain = g_string_new_len(program, (gssize)strlen(program) + 1);
    g_string_append_len(plain, words + title_size, (gssize)(size - title_size));
    return g_string_free_to_bytes(plain);
}

void titles_look(struct task_process *process, uint64_t now)
{
    g_autoptr(GBytes) command = target_command(process->pid);
    const char *first = command ? g_bytes_get_data(command, NULL) : NULL;
    if (!first || g_strcmp0(first, process->first_argument) == 0)
        return;
    g_free(process->first_argument);
    process->first_argument = g_strdup(first);
    const bool is_as_started =
        process->command && strcmp(first, g_bytes_get_data(process->command, NULL)) == 0;
    g_autofree char *program = is_as_started ? NULL : program_behind(process->pid, command);
    if (program || process->has_title)
        stream_builder_add(&process->stream, title_fields(now, program ? first : ""));
    process->has_title = program != NULL;
}

static bool is_present(const struct task_process *process)
{
    return process->living_threads && process->stream.number;
}

void titles_follow(struct tasks *tasks, uint64_t now)
{
    const uint64_t longest =
        NS_PER_SECOND + (uint64_t)g_hash_table_size(tasks->processes) * INTERVAL_PER_PROCESS;
    unsigned looks = 0;
    GHashTableIter all;
    g_hash_table_iter_init(&all, tasks->processes);
    for (struct task_process *process;
         looks < LOOKS_PER_ROUND && g_hash_table_iter_next(&all, NULL, (void **)&process);) {
        if (!is_present(process) || now < MAX(process->next_look, process->start_time + FIRST_LOOK))
            continue;
        titles_look(process, now);
        process->next_look = now + MIN((now - process->start_time) / 2, longest);
        looks++;
    }
}

void titles_look_at_all(struct tasks *tasks, uint64_t now)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, tasks->processes);
    for (struct task_process *process; g_hash_table_iter_next(&all, NULL, (void **)&process);)
        if (is_present(process))
            titles_look(process, now);
}
