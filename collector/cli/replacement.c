#include "collector/cli/replacement.h"

#include "collector/cli/launch.h"
#include "collector/launch/places.h"
#include "common/files.h"
#include "common/format.h"
#include "common/staging.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>

/* A merged experiment numbers its runs. */
#define RUN_FILE                                                                                   \
    "^([\\w-]+-[0-9]+-[0-9a-f]{8}|[0-9]+)\\.([0-9]+\\.\\w+|json|rank|clock|control|log)(\\.\\w{6}" \
    ")?$"

/* The folders that a user may have written to, with the names of ours in each; the outermost last.
 */
static const struct {
    const char *folder, *own_names;
} layout[] = {
    {STREAMS_FOLDER, RUN_FILE},
    {RUNS_FOLDER, RUN_FILE},
    {ARCHIVE_FOLDER, "^(aliases|debug|frames|kernel|maps|objects|sources)$"},
    {".",
     "^(" STREAMS_FOLDER "|" RUNS_FOLDER "|" ARCHIVE_FOLDER "|" TREE_FILE "|\\" LAUNCH_FOLDER ")$"},
};

void experiment_mark_in_use(int control_fd)
{
    flock(control_fd, LOCK_EX | LOCK_NB);
}

bool experiment_is_in_use(const char *experiment)
{
    g_autofree char *runs = g_build_filename(experiment, RUNS_FOLDER, NULL);
    g_autoptr(GPtrArray) names = list_folder(runs, CONTROL_SUFFIX);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(runs, names->pdata[i], NULL);
        auto_close const int fd = open_regular(path, NULL);
        if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK)
            return true;
    }
    return false;
}

/* A link is not followed, since what it leads to is not ours to remove. */
static bool empty_folder(const char *former, const char *successor, size_t place, GPtrArray *moved)
{
    g_autofree char *folder = g_build_filename(former, layout[place].folder, NULL);
    if (g_file_test(folder, G_FILE_TEST_IS_SYMLINK))
        return true;
    g_autoptr(GRegex) own = g_regex_new(layout[place].own_names, G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) names = list_whole_folder(folder);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *from = g_build_filename(folder, name, NULL),
                        *to = g_build_filename(successor, layout[place].folder, name, NULL);
        if (place == G_N_ELEMENTS(layout) - 1 && strcmp(name, MANIFEST_FILE) == 0)
            continue;
        if (g_regex_match(own, name, 0, NULL))
            remove_tree(from);
        else if (rename(from, to) == 0)
            g_ptr_array_add(moved, g_strdup(name));
        else
            return false;
    }
    return true;
}

bool replacement_empty(const char *former, const char *successor)
{
    g_autoptr(GPtrArray) moved = g_ptr_array_new_with_free_func(g_free);
    for (size_t place = 0; place < G_N_ELEMENTS(layout); place++) {
        if (!empty_folder(former, successor, place, moved)) {
            say("warning: files of yours from the former %s are now in %s: %s", successor, former,
                g_strerror(errno));
            return false;
        }
    }
    if (moved->len)
        say("%s still has %u of your own files from before, such as %s", successor, moved->len,
            (const char *)moved->pdata[0]);
    return true;
}
