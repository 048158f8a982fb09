#include "collector/record/replacement.h"

#include "collector/protocol/places.h"
#include "collector/record/launch.h"
#include "common/host/files.h"
#include "common/store/manifest.h"

#include <errno.h>
#include <stdio.h>

/* A merged experiment numbers its runs. */
#define RUN_FILE                                                                                \
    "^([\\w-]+-[0-9]+-[0-9a-f]{8}|[0-9]+)\\.([0-9]+\\.\\w+|json|rank|clock|control|kernel|log)" \
    "(\\.\\w{6})?$"

#define ARCHIVED_FILE "^([0-9a-f]{8,}(\\.dw[op])?|.*\\.stream|\\.partial-\\w{6})$"

/* The folders that a user may have written to, with the names of ours in each. */
static const struct {
    const char *folder, *own_names;
} layout[] = {
    {STREAMS_FOLDER, RUN_FILE},
    {RUNS_FOLDER, RUN_FILE},
    {ARCHIVE_FOLDER "/aliases", ARCHIVED_FILE},
    {ARCHIVE_FOLDER "/debug", ARCHIVED_FILE},
    {ARCHIVE_FOLDER "/dumps", ARCHIVED_FILE},
    {ARCHIVE_FOLDER "/frames", ARCHIVED_FILE},
    {ARCHIVE_FOLDER "/kernel", ARCHIVED_FILE},
    {ARCHIVE_FOLDER "/maps", ARCHIVED_FILE},
    {ARCHIVE_FOLDER "/objects", ARCHIVED_FILE},
    {ARCHIVE_FOLDER "/readers", "^([0-9]+|elsewhere)$"},
    {ARCHIVE_FOLDER "/sources", ARCHIVED_FILE "|^java$"},
    {ARCHIVE_FOLDER, "^(aliases|debug|dumps|frames|kernel|maps|objects|readers|sources)$"},
    {".", "^(" MANIFEST_FILE "|" STREAMS_FOLDER "|" RUNS_FOLDER "|" ARCHIVE_FOLDER "|" TREE_FILE
          "|\\" LAUNCH_FOLDER ")$"},
};

bool experiment_is_in_use(const char *experiment)
{
    g_autoptr(GPtrArray) names = run_names(experiment, CONTROL_SUFFIX);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = run_file_path(experiment, names->pdata[i], CONTROL_SUFFIX);
        auto_close const int fd = open_regular(path, NULL);
        if (fd >= 0 && presence_is_marked(fd, PRESENCE_OF_COLLECT))
            return true;
    }
    return false;
}

/* rename would replace a file, and NFS has no flag against that. */
static bool move_to_free_place(const char *from, const char *to)
{
    struct stat status;
    g_autofree char *folder = g_path_get_dirname(to);
    g_mkdir_with_parents(folder, 0777);
    errno = EEXIST;
    return lstat(to, &status) != 0 && rename(from, to) == 0;
}

/* A link is not followed, since what it leads to is not ours to move. */
static bool carry_folder(const char *former, const char *successor, size_t place, GPtrArray *moved)
{
    g_autofree char *folder = g_build_filename(former, layout[place].folder, NULL);
    g_autofree char *parent = g_path_get_dirname(folder);
    if (g_file_test(folder, G_FILE_TEST_IS_SYMLINK) || g_file_test(parent, G_FILE_TEST_IS_SYMLINK))
        return true;
    g_autoptr(GRegex) own = g_regex_new(layout[place].own_names, G_REGEX_RAW, 0, NULL);
    g_autoptr(GPtrArray) names = list_whole_folder(folder);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *from = g_build_filename(folder, name, NULL),
                        *to = g_build_filename(successor, layout[place].folder, name, NULL);
        if (g_regex_match(own, name, 0, NULL))
            continue;
        if (!move_to_free_place(from, to))
            return false;
        g_ptr_array_add(moved, g_strdup(name));
    }
    return true;
}

bool replacement_carry(const char *former, const char *successor, bool is_quiet)
{
    g_autoptr(GPtrArray) moved = g_ptr_array_new_with_free_func(g_free);
    for (size_t place = 0; place < G_N_ELEMENTS(layout); place++) {
        if (!carry_folder(former, successor, place, moved)) {
            say("warning: files of yours could not move to %s, and are in %s: %s", successor,
                former, g_strerror(errno));
            return false;
        }
    }
    if (moved->len && !is_quiet)
        say("%s still has %u of your own files from before, such as %s", successor, moved->len,
            (const char *)moved->pdata[0]);
    return true;
}
