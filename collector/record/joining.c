#include "collector/record/joining.h"

#include "collector/record/description.h"
#include "collector/record/replacement.h"
#include "common/host/files.h"
#include "common/store/staging.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { MOST_TRIES = 100, PAUSE_US = 20000, EVENTS_DIGITS = 8 };

struct applicant {
    const struct launch *launch;
    const struct options *asked;
    const struct plan *plan;
    const char *events; /* a digest */
};

enum admission { ADMITTED, NAME_TAKEN, TROUBLE, TRY_AGAIN };

/* Of all in a manifest that decides what a stream's numbers mean. */
static char *events_digest(const struct options *asked, const struct plan *made)
{
    struct utsname system = {0};
    uname(&system);
    g_autoptr(GString) facts = g_string_new(system.machine);
    g_string_append_printf(facts, " %d %d", asked->follows_children,
                           asked->window_start || asked->window_end || asked->toggle_signal);
    for (const struct recorded_metric *metric = made->metrics;
         metric < made->metrics + made->metric_count; metric++)
        g_string_append_printf(facts, "\n%s %u %u %" PRIu64, metric->name, metric->cause,
                               metric->precision, metric->period);
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts->str, -1);
    digest[EVENTS_DIGITS] = '\0';
    return digest;
}

/* All ranks move a replaced experiment to this one name. It keeps its manifest there until the
 * launch ends, so that a slow rank's rename fails rather than move the new experiment too. */
static char *replaced_path(const struct launch *joined, const char *name)
{
    g_autofree char *parent = g_path_get_dirname(name), *base = g_path_get_basename(name);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, base, -1);
    return g_strdup_printf("%s/.replaced-%.16s%.8s", parent, joined->id, digest);
}

static enum admission cannot_create(const char *name, GError **error)
{
    experiment_cannot_create(name, error);
    return TROUBLE;
}

/* Whoever wins, the experiment is then there to be joined. */
static enum admission try_founding(const struct applicant *applicant, const char *name,
                                   GError **error)
{
    if (!experiment_name_check(name, error))
        return TROUBLE;
    g_autofree char *staged = staging_begin(name);
    if (!staged)
        return cannot_create(name, error);
    g_autofree char *marks = g_build_filename(staged, LAUNCH_FOLDER, NULL);
    const bool is_marked = mkdir(marks, 0777) == 0 &&
                           launch_set_mark(staged, "launch", applicant->launch->id) &&
                           launch_set_mark(staged, "events", applicant->events);
    if (is_marked ? !description_write(applicant->asked, applicant->plan, staged, error)
                  : !experiment_cannot_create(name, error)) {
        remove_tree(staged);
        return TROUBLE;
    }
    return staging_publish(staged, name) || errno == EEXIST ? TRY_AGAIN
                                                            : cannot_create(name, error);
}

static void remove_all_but_manifest(const char *folder)
{
    g_autoptr(GPtrArray) names = list_folder(folder, "");
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (strcmp(names->pdata[i], MANIFEST_FILE) != 0)
            remove_tree(path);
    }
}

static enum admission try_replacing(const struct applicant *applicant, const char *name,
                                    GError **error)
{
    g_autofree char *aside = replaced_path(applicant->launch, name);
    if (access(name, W_OK) || rename(name, aside)) {
        if (errno != ENOENT && errno != ESTALE && errno != ENOTEMPTY && errno != EEXIST)
            return cannot_create(name, error);
        g_usleep(PAUSE_US);
        return TRY_AGAIN;
    }
    const enum admission admission = try_founding(applicant, name, error);
    if (admission != TROUBLE && replacement_carry(aside, name, false))
        remove_all_but_manifest(aside);
    if (admission == TROUBLE && rename(aside, name))
        say("warning: the former %s is now %s: %s", name, aside, g_strerror(errno));
    return admission;
}

static enum admission apply_once(const struct applicant *applicant, const char *name,
                                 GError **error)
{
    const struct launch *joined = applicant->launch;
    struct stat before, after;
    if (lstat(name, &before))
        return errno == ENOENT || errno == ESTALE ? try_founding(applicant, name, error)
                                                  : cannot_create(name, error);
    const bool may_replace = applicant->asked->may_replace;
    g_autoptr(GError) refusal = NULL;
    if (launch_has_mark(name, "launch", joined->id)) {
        g_autofree char *number = g_strdup_printf("%u", joined->rank.number);
        if (launch_set_mark(name, "rank", number))
            return ADMITTED;
        if (errno != EEXIST)
            return errno == ENOENT ? TRY_AGAIN : cannot_create(name, error);
        if (may_replace && !launch_is_over(joined, name))
            fail(&refusal, FAILURE_USAGE,
                 "%s has a rank %s already, and other ranks may still be writing there; choose "
                 "another name",
                 name, number);
    }
    const bool may_take = !refusal && experiment_may_take(name, may_replace, &refusal);
    if (lstat(name, &after) || after.st_ino != before.st_ino)
        return TRY_AGAIN; /* another rank has replaced it while we looked */
    if (may_take)
        return may_replace ? try_replacing(applicant, name, error) : TRY_AGAIN;
    g_propagate_error(error, g_steal_pointer(&refusal));
    return NAME_TAKEN;
}

static enum admission apply(const struct applicant *applicant, const char *name, GError **error)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        const enum admission admission = apply_once(applicant, name, error);
        if (admission != TRY_AGAIN)
            return admission;
    }
    g_autofree char *aside = replaced_path(applicant->launch, name);
    fail(error, FAILURE_INPUT,
         "cannot replace %s: another launch is using that name, or a killed one has left %s; "
         "remove that, or choose another name",
         name, aside);
    return TROUBLE;
}

/* Every rank passes over the same taken names, and stops at the first that is free or its own. */
static bool apply_to_numbered(const struct applicant *applicant, char **name, GError **error)
{
    for (unsigned number = 1;; number++) {
        g_autoptr(GError) problem = NULL;
        g_free(*name);
        *name = g_strdup_printf("test.%u.er", number);
        const enum admission admission = apply(applicant, *name, &problem);
        if (admission == TROUBLE)
            g_propagate_error(error, g_steal_pointer(&problem));
        if (admission != NAME_TAKEN)
            return admission == ADMITTED;
    }
}

bool experiment_join(struct launch *joined, const struct options *asked, const struct plan *made,
                     struct experiment_folder *found, GError **error)
{
    g_autofree char *events = events_digest(asked, made), *usual = NULL;
    const struct applicant applicant = {joined, asked, made, events};
    *found = (struct experiment_folder){
        .name = asked->experiment ? experiment_name_trimmed(asked->experiment) : NULL,
        .is_kept = true};
    if (found->name ? apply(&applicant, found->name, error) != ADMITTED
                    : !apply_to_numbered(&applicant, &found->name, error))
        return false;
    /* A manifest has one list of metrics. Refusing the rank would end the whole job. */
    if (!launch_has_mark(found->name, "events", events)) {
        usual = found->name;
        found->name =
            g_strdup_printf("%.*s.%s.er", (int)(strlen(usual) - strlen(".er")), usual, events);
        if (apply(&applicant, found->name, error) != ADMITTED)
            return false;
    }
    found->path = realpath(found->name, NULL);
    if (!found->path || !launch_enter(joined, found->path))
        return experiment_cannot_create(found->name, error);
    if (usual)
        launch_warn(joined,
                    "some ranks have other events or settings than those in %s, so they go into "
                    "%s; give the analyzer both",
                    usual, found->name);
    return true;
}

void experiment_forget_replaced(const struct launch *joined, const struct experiment_folder *closed)
{
    g_autofree char *aside = replaced_path(joined, closed->path);
    if (replacement_carry(aside, closed->name, true))
        remove_tree(aside);
}
