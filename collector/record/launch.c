#include "collector/record/launch.h"

#include "collector/record/process.h"
#include "common/host/files.h"
#include "common/host/text.h"
#include "common/store/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define RUNNING_FOLDER "running"

enum { MOST_ANCESTORS = 64, MOST_TRIES = 100, PATIENCE_US = 1000000, POLL_US = 50000 };

/* MPICH's variables do not tell launches apart. But each of its proxies, one of which is our
 * ancestor, is told the host and port at which mpiexec listens. */
static char *hydra_address(void)
{
    static const char option[] = "\0--control-port";
    for (int pid = getppid(), i = 0; pid > 0 && i < MOST_ANCESTORS;
         pid = process_parent(pid), i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid), *words = NULL;
        size_t size = 0;
        const char *found = g_file_get_contents(path, &words, &size, NULL) && strstr(words, "hydra")
                                ? memmem(words, size, option, sizeof option)
                                : NULL;
        if (found)
            return g_strdup(found + sizeof option);
    }
    return NULL;
}

static char *identify(struct rank rank)
{
    static const char *const of_open_mpi[] = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid",
                                              "OMPI_MCA_orte_precondition_transports", NULL};
    static const char *const of_slurm[] = {"SLURM_CLUSTER_NAME", "SLURM_JOB_ID", "SLURM_STEP_ID",
                                           "SLURM_RESTART_COUNT", NULL};
    g_autofree char *address = rank.launcher == LAUNCHER_PMI ? hydra_address() : NULL;
    g_autoptr(GString) facts = g_string_new(address);
    g_string_append_printf(facts, "\n%u", rank.count);
    for (const char *const *name = rank.launcher == LAUNCHER_OPEN_MPI ? of_open_mpi : of_slurm;
         *name && !address; name++)
        g_string_append_printf(facts, "\n%s", g_getenv(*name) ? g_getenv(*name) : "");
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, facts->str, -1);
}

struct launch *launch_find(void)
{
    const struct rank rank = rank_in(environ);
    return rank.count > 1
               ? g_memdup2(&(struct launch){rank, identify(rank), NULL}, sizeof(struct launch))
               : NULL;
}

void launch_free(struct launch *joined)
{
    if (!joined)
        return;
    g_free(joined->id);
    g_free(joined->folder);
    g_free(joined);
}

static bool create_new(const char *path)
{
    auto_close const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0;
}

static char *mark_path(const char *experiment, const char *kind, const char *name)
{
    return g_strconcat(experiment, "/" LAUNCH_FOLDER "/", kind, "-", name, NULL);
}

bool launch_set_mark(const char *experiment, const char *kind, const char *name)
{
    g_autofree char *path = mark_path(experiment, kind, name);
    return create_new(path);
}

bool launch_has_mark(const char *experiment, const char *kind, const char *name)
{
    g_autofree char *path = mark_path(experiment, kind, name);
    return access(path, F_OK) == 0;
}

static char *running_path(const struct launch *joined)
{
    return g_strdup_printf("%s/" RUNNING_FOLDER "/%u", joined->folder, joined->rank.number);
}

/* Each running rank has a file in one folder, so rmdir succeeds for the last to leave. */
bool launch_enter(struct launch *joined, const char *experiment_path)
{
    joined->folder = g_build_filename(experiment_path, LAUNCH_FOLDER, NULL);
    g_autofree char *own = running_path(joined), *running = g_path_get_dirname(own);
    for (int tries = 0; tries < MOST_TRIES; tries++)
        if ((mkdir(running, 0777) == 0 || errno == EEXIST) && create_new(own))
            return true;
    return false;
}

/* On any trouble but another's claim, doing a thing twice is better than never. */
bool launch_claim(const struct launch *joined, const char *name)
{
    if (!joined)
        return true;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    g_autofree char *path = g_strconcat(joined->folder, "/claim-", digest, NULL);
    return create_new(path) || errno != EEXIST;
}

void launch_warn(const struct launch *joined, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    if (launch_claim(joined, text))
        say("warning: %s", text);
}

static guint count_ended(const char *experiment_path)
{
    g_autoptr(GPtrArray) summaries = run_names(experiment_path, ".json");
    return summaries->len;
}

bool launch_leave(const struct launch *joined, const char *experiment_path)
{
    g_autofree char *own = running_path(joined), *running = g_path_get_dirname(own);
    if (unlink(own) || rmdir(running))
        return false;
    guint ended = count_ended(experiment_path);
    for (int waited = 0; ended < joined->rank.count && waited < PATIENCE_US; waited += POLL_US) {
        g_usleep(POLL_US);
        if (access(running, F_OK) == 0 || count_ended(experiment_path) != ended)
            return false; /* a late rank has taken over */
    }
    g_autofree char *count = g_strdup_printf("%u", ended);
    return launch_set_mark(experiment_path, "closed", count) || errno != EEXIST;
}

bool launch_is_over(const struct launch *joined, const char *experiment)
{
    g_autofree char *count = g_strdup_printf("%u", joined->rank.count);
    return launch_has_mark(experiment, "closed", count);
}
