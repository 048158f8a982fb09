#include "collector/record/experiment.h"

#include "collector/record/replacement.h"
#include "common/store/manifest.h"
#include "common/store/staging.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool experiment_cannot_create(const char *name, GError **error)
{
    return fail(error, FAILURE_INPUT,
                "cannot create the experiment %s: %s; name another place with -o", name,
                g_strerror(errno));
}

static bool create_numbered(struct experiment_folder *made, GError **error)
{
    for (unsigned number = 1;; number++) {
        g_free(made->name);
        made->name = g_strdup_printf("test.%u.er", number);
        if (mkdir(made->name, EXPERIMENT_MODE) == 0)
            return true;
        if (errno != EEXIST)
            return experiment_cannot_create(made->name, error);
    }
}

static bool move_aside(struct experiment_folder *made, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(made->name);
    g_autofree char *aside = g_build_filename(parent, ".replaced-XXXXXX", NULL);
    if (!g_mkdtemp(aside))
        return experiment_cannot_create(made->name, error);
    if (access(made->name, W_OK) || rename(made->name, aside)) {
        experiment_cannot_create(made->name, error);
        rmdir(aside);
        return false;
    }
    made->replaced = g_steal_pointer(&aside);
    return true;
}

static bool holds_working_folder(const char *name)
{
    g_autofree char *path = realpath(name, NULL), *here = realpath(".", NULL);
    return path && here && g_str_has_prefix(here, path) && strchr("/", here[strlen(path)]);
}

bool experiment_may_take(const char *name, bool may_replace, GError **error)
{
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
    if (exists && holds_working_folder(name))
        return fail(error, FAILURE_USAGE,
                    "the current folder is in %s, which -O would remove; run collect from another",
                    name);
    if (exists && experiment_is_in_use(name))
        return fail(
            error, FAILURE_USAGE,
            "another collect is still recording into %s; wait for it, or choose another name",
            name);
    return experiment_name_check(name, error);
}

static bool create_named(struct experiment_folder *made, bool may_replace, GError **error)
{
    const char *name = made->name;
    if (!experiment_may_take(name, may_replace, error) ||
        (may_replace && access(name, F_OK) == 0 && !move_aside(made, error)))
        return false;
    return mkdir(name, EXPERIMENT_MODE) == 0 || experiment_cannot_create(name, error);
}

bool experiment_create(const char *name, bool may_replace, struct experiment_folder *made,
                       GError **error)
{
    *made = (struct experiment_folder){.name = name ? experiment_name_trimmed(name) : NULL};
    if (!(name ? create_named(made, may_replace, error) : create_numbered(made, error)))
        return false;
    made->path = realpath(made->name, NULL);
    if (!made->path) {
        experiment_cannot_create(made->name, error);
        rmdir(made->name);
        return false;
    }
    if (experiment_make_folders(made->path)) {
        made->must_spare_replaced =
            made->replaced && !replacement_carry(made->replaced, made->name, false);
        return true;
    }
    if (errno == EEXIST) /* ranks have put their experiment in the place of our empty folder */
        g_clear_pointer(&made->path, g_free);
    return experiment_cannot_create(made->name, error);
}

void experiment_keep(struct experiment_folder *made)
{
    made->is_kept = true;
    if (made->replaced && !made->must_spare_replaced)
        remove_tree(made->replaced);
}

void experiment_follow(struct experiment_folder *made, const char *path)
{
    if (strcmp(path, made->path) == 0)
        return;
    g_free(made->name);
    g_free(made->path);
    made->name = g_strdup(path);
    made->path = g_strdup(path);
}

void experiment_clear(struct experiment_folder *made)
{
    if (!made->is_kept && made->path &&
        (!made->replaced || replacement_carry(made->path, made->replaced, true)))
        remove_tree(made->path);
    if (!made->is_kept && made->replaced && rename(made->replaced, made->name))
        say("warning: the former %s is now %s: %s", made->name, made->replaced, g_strerror(errno));
    g_free(made->name);
    g_free(made->path);
    g_free(made->replaced);
    *made = (struct experiment_folder){0};
}
