#include "analyzer/input/experiment.h"

#include "common/files.h"

#include <errno.h>
#include <unistd.h>

static void free_run(void *element)
{
    struct run *run = element;
    g_free(run->name);
    g_free(run);
}

struct run *experiment_run(const struct experiment *experiment, const char *name)
{
    for (guint i = experiment->runs->len; i--;) {
        struct run *run = experiment->runs->pdata[i];
        if (strcmp(run->name, name) == 0)
            return run;
    }
    return NULL;
}

static void add_run(struct experiment *experiment, const char *name)
{
    if (experiment_run(experiment, name))
        return;
    struct run *run = g_new0(struct run, 1);
    run->name = g_strdup(name);
    run->start_time = UINT64_MAX;
    run->has_summary = run_summary_read(experiment->path, name, &run->summary);
    g_ptr_array_add(experiment->runs, run);
}

static void read_streams(struct experiment *experiment, const char *folder)
{
    g_autoptr(GPtrArray) names = list_folder(folder, STREAM_SUFFIX);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_autoptr(GError) problem = NULL;
        struct stream_index *stream = stream_index_read(path, &problem);
        if (stream) {
            g_ptr_array_add(experiment->streams, stream);
            add_run(experiment, stream->run_name);
            struct run *run = experiment_run(experiment, stream->run_name);
            run->start_time =
                MIN(run->start_time, stream->has_start ? stream->start_time : UINT64_MAX);
        } else {
            g_ptr_array_add(experiment->unreadable, g_strdup(problem->message));
        }
    }
}

/* A run may have left no stream at all. */
static void read_runs(struct experiment *experiment)
{
    g_autofree char *folder = g_build_filename(experiment->path, RUNS_FOLDER, NULL);
    g_autoptr(GPtrArray) names = list_folder(folder, ".json");
    for (guint i = 0; i < names->len; i++) {
        *strrchr(names->pdata[i], '.') = '\0';
        add_run(experiment, names->pdata[i]);
    }
}

struct experiment *experiment_open(const char *path, GError **error)
{
    struct manifest manifest;
    g_autofree char *folder = g_build_filename(path, STREAMS_FOLDER, NULL);
    if (!manifest_read(path, &manifest, error))
        return NULL;
    if (access(folder, R_OK | X_OK) && errno == EACCES) {
        fail(error, FAILURE_INPUT, "cannot read %s: %s", folder, g_strerror(errno));
        manifest_clear(&manifest);
        return NULL;
    }
    struct experiment *experiment = g_new(struct experiment, 1);
    *experiment = (struct experiment){
        g_strdup(path), manifest, g_ptr_array_new_with_free_func((GDestroyNotify)stream_index_free),
        g_ptr_array_new_with_free_func(free_run), g_ptr_array_new_with_free_func(g_free)};
    read_streams(experiment, folder);
    read_runs(experiment);
    return experiment;
}

void experiment_close(struct experiment *experiment)
{
    if (!experiment)
        return;
    g_free(experiment->path);
    manifest_clear(&experiment->manifest);
    g_ptr_array_unref(experiment->streams);
    g_ptr_array_unref(experiment->runs);
    g_ptr_array_unref(experiment->unreadable);
    g_free(experiment);
}

char *experiment_find_newest(void)
{
    g_autoptr(GPtrArray) names = list_folder(".", ".er");
    const char *newest = NULL;
    uint64_t latest = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *manifest = g_build_filename(names->pdata[i], MANIFEST_FILE, NULL);
        struct stat status;
        if (g_regex_match_simple("^test\\.[0-9]+\\.er$", names->pdata[i], G_REGEX_RAW, 0) &&
            stat(manifest, &status) == 0 && modified_time(&status) >= latest) {
            latest = modified_time(&status);
            newest = names->pdata[i];
        }
    }
    return g_strdup(newest);
}
