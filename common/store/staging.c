#include "common/store/staging.h"

#include "common/format/format.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>

char *experiment_name_trimmed(const char *name)
{
    size_t length = strlen(name);
    while (length > 1 && name[length - 1] == '/')
        length--;
    return g_strndup(name, length);
}

bool experiment_name_check(const char *name, GError **error)
{
    return g_str_has_suffix(name, ".er") ||
           fail(error, FAILURE_USAGE, "an experiment's name must end in .er, and '%s' does not",
                name);
}

bool experiment_make_folders(const char *path)
{
    static const char *const folders[] = {STREAMS_FOLDER, RUNS_FOLDER, ARCHIVE_FOLDER};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = g_build_filename(path, folders[i], NULL);
        if (mkdir(folder, 0777))
            return false;
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    const int open_folders = 8, former_error = errno;
    if (nftw(path, remove_entry, open_folders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) && errno != ENOENT)
        say("warning: cannot remove %s: %s", path, g_strerror(errno));
    errno = former_error;
}

char *staging_begin(const char *name)
{
    g_autofree char *parent = g_path_get_dirname(name);
    /* Not mkdtemp, whose names depend on little but the time, which hosts share. */
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *staged = g_strconcat(parent, "/.partial-", unique, NULL);
    if (mkdir(staged, EXPERIMENT_MODE))
        return NULL;
    if (experiment_make_folders(staged))
        return g_steal_pointer(&staged);
    remove_tree(staged);
    return NULL;
}

/* rename never replaces a file with a folder, nor a folder that has anything in it. */
bool staging_publish(const char *staged, const char *name)
{
    struct stat status;
    const bool exists = lstat(name, &status) == 0;
    if (!exists && rename(staged, name) == 0)
        return true;
    errno = exists || errno == ENOTEMPTY ? EEXIST : errno;
    remove_tree(staged);
    return false;
}
