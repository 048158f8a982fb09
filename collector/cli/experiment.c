#include "collector/cli/experiment.h"

#include "common/manifest.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_tree(const char *path)
{
    const int open_folders = 8;
    if (nftw(path, remove_entry, open_folders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT))
        say("warning: cannot remove %s: %s", path, g_strerror(errno));
}

static bool cannot_create(const char *name, GError **error)
{
    return fail(error, FAILURE_INPUT,
                "cannot create the experiment %s: %s; name another place with -o", name,
                g_strerror(errno));
}

static bool create_numbered(struct experiment *made, GError **error)
{
    for (unsigned number = 1;; number++) {
        g_free(made->name);
        made->name = g_strdup_printf("test.%u.er", number);
        if (mkdir(made->name, 0777) == 0)
            return true;
        if (errno != EEXIST)
            return cannot_create(made->name, error);
    }
}

static bool move_aside(struct experiment *made, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(made->name);
    g_autofree char *aside = g_build_filename(parent, ".replaced-XXXXXX", NULL);
    if (!g_mkdtemp(aside))
        return cannot_create(made->name, error);
    if (access(made->name, W_OK) || rename(made->name, aside)) {
        cannot_create(made->name, error);
        rmdir(aside);
        return false;
    }
    made->replaced = g_steal_pointer(&aside);
    return true;
}

static bool create_named(struct experiment *made, bool may_replace, GError **error)
{
    char *name = made->name;
    for (size_t length = strlen(name); length > 1 && name[length - 1] == '/'; length--)
        name[length - 1] = '\0';
    struct stat status;
    const bool exists = lstat(name, &status) == 0;
    if (exists && !(S_ISDIR(status.st_mode) && is_experiment(name)))
        return fail(error, FAILURE_USAGE,
                    "%s already exists and is not an experiment, so it is never replaced; choose "
                    "another name",
                    name);
    if (exists && !may_replace)
        return fail(error, FAILURE_USAGE,
                    "the experiment %s already exists; choose another name, or replace it with -O",
                    name);
    if (!g_str_has_suffix(name, ".er"))
        return fail(error, FAILURE_USAGE, "an experiment's name must end in .er, and '%s' does not",
                    name);
    if (exists && !move_aside(made, error))
        return false;
    return mkdir(name, 0777) == 0 || cannot_create(name, error);
}

bool experiment_create(const char *name, bool may_replace, struct experiment *made, GError **error)
{
    static const char *const folders[] = {STREAMS_FOLDER, RUNS_FOLDER, ARCHIVE_FOLDER};
    *made = (struct experiment){.name = g_strdup(name)};
    if (!(name ? create_named(made, may_replace, error) : create_numbered(made, error)))
        return false;
    made->path = realpath(made->name, NULL);
    if (!made->path) {
        cannot_create(made->name, error);
        rmdir(made->name);
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = g_build_filename(made->path, folders[i], NULL);
        if (mkdir(folder, 0777))
            return cannot_create(made->name, error);
    }
    return true;
}

void experiment_keep(struct experiment *made)
{
    made->is_kept = true;
    if (made->replaced)
        remove_tree(made->replaced);
}

void experiment_clear(struct experiment *made)
{
    if (!made->is_kept && made->path)
        remove_tree(made->path);
    if (!made->is_kept && made->replaced && rename(made->replaced, made->name))
        say("warning: the former %s is now %s: %s", made->name, made->replaced, g_strerror(errno));
    g_free(made->name);
    g_free(made->path);
    g_free(made->replaced);
    *made = (struct experiment){0};
}
