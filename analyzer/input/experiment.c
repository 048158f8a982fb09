#include "analyzer/input/experiment.h"

#include "analyzer/input/shared_tree.h"
#include "common/host/files.h"
#include "common/store/heartbeat.h"

#include <errno.h>
#include <unistd.h>

static void free_run(void *element)
{
    struct run *run = element;
    g_free(run->name);
    run_rank_clear(&run->rank);
    g_free(run);
}

static void free_part(void *element)
{
    manifest_clear(element);
    g_free(element);
}

struct run *experiment_run(const struct experiment *experiment, const char *name)
{
    return g_hash_table_lookup(experiment->run_by_name, name);
}

struct run *experiment_add_run(struct experiment *experiment, const char *name)
{
    struct run *run = experiment_run(experiment, name);
    if (run)
        return run;
    run = g_new0(struct run, 1);
    run->name = g_strdup(name);
    run->manifest = experiment->parts->pdata[0];
    run->start_time = UINT64_MAX;
    run->has_summary = run_summary_read(experiment->path, name, &run->summary);
    run->last_heartbeat = heartbeat_read(experiment->path, name);
    run_rank_read(experiment->path, name, &run->rank);
    g_ptr_array_add(experiment->runs, run);
    g_hash_table_insert(experiment->run_by_name, run->name, run);
    return run;
}

void experiment_add_stream(struct experiment *experiment, struct stream_index *stream)
{
    g_ptr_array_add(experiment->streams, stream);
    struct run *run = experiment_add_run(experiment, stream->run_name);
    run->start_time = MIN(run->start_time, stream->has_start ? stream->start_time : UINT64_MAX);
}

static void read_streams(struct experiment *experiment, const char *folder)
{
    g_autoptr(GPtrArray) names = list_folder(folder, STREAM_SUFFIX);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        g_autoptr(GError) problem = NULL;
        struct stream_index *stream = stream_index_read(path, &problem);
        if (stream) {
            stream->is_cut_short |= experiment->tree && !stream->bases;
            experiment_add_stream(experiment, stream);
        } else {
            g_ptr_array_add(experiment->unreadable, g_strdup(problem->message));
        }
    }
}

/* A run may have left no stream at all. */
static void read_runs(struct experiment *experiment, const char *suffix)
{
    g_autoptr(GPtrArray) names = run_names(experiment->path, suffix);
    for (guint i = 0; i < names->len; i++)
        experiment_add_run(experiment, names->pdata[i]);
}

static int compare_runs(const struct run *x, const struct run *y,
                        const struct experiment *experiment)
{
    if (!experiment->tree && x->rank.number != y->rank.number)
        return x->rank.number < y->rank.number ? -1 : 1;
    return strverscmp(x->name, y->name);
}

static int in_order_of_runs(const void *a, const void *b, void *experiment)
{
    return compare_runs(*(void *const *)a, *(void *const *)b, experiment);
}

static int in_order_of_their_runs(const void *a, const void *b, void *experiment)
{
    const struct stream_index *x = *(void *const *)a, *y = *(void *const *)b;
    return compare_runs(experiment_run(experiment, x->run_name),
                        experiment_run(experiment, y->run_name), experiment);
}

static void add_problems(struct experiment *experiment, const json_t *problems)
{
    for (size_t i = 0; i < json_array_size(problems); i++)
        if (json_is_string(json_array_get(problems, i)))
            g_ptr_array_add(experiment->unreadable,
                            g_strdup(json_string_value(json_array_get(problems, i))));
}

static bool read_parts(struct experiment *experiment, GError **error)
{
    const json_t *merged = experiment->manifest.merged, *parts = json_object_get(merged, "parts"),
                 *problems = json_object_get(merged, "problems");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        struct manifest part;
        if (manifest_from_json(json_object_get(json_array_get(parts, i), "manifest"), &part))
            g_ptr_array_add(experiment->parts, g_memdup2(&part, sizeof part));
    }
    add_problems(experiment, problems);
    experiment->tree = shared_tree_read(experiment->path);
    g_autofree char *tree = g_build_filename(experiment->path, TREE_FILE, NULL);
    if (access(tree, R_OK))
        return fail(error, FAILURE_INPUT, "cannot read %s: %s; copy it again, or merge again", tree,
                    g_strerror(errno));
    return (experiment->parts->len && experiment->parts->len == json_array_size(parts)) ||
           fail(error, FAILURE_INPUT,
                "%s/" MANIFEST_FILE " is damaged: its list of parts is not whole; copy it again, "
                "or merge again",
                experiment->path);
}

/* Merged runs are numbered from 1 and sorted, and each part has the next so many. */
static void find_runs_parts(struct experiment *experiment)
{
    const json_t *parts = json_object_get(experiment->manifest.merged, "parts");
    uint64_t last = 0;
    for (guint i = 0, next = 0; i < experiment->runs->len; i++) {
        struct run *run = experiment->runs->pdata[i];
        while (next < experiment->parts->len &&
               (!next || g_ascii_strtoull(run->name, NULL, 10) > last))
            last += (uint64_t)json_integer_value(
                json_object_get(json_array_get(parts, next++), "runs"));
        run->manifest = experiment->parts->pdata[next - 1];
    }
}

struct experiment *experiment_new(const char *path, struct manifest *manifest)
{
    struct experiment *experiment = g_new(struct experiment, 1);
    *experiment = (struct experiment){
        .path = g_strdup(path),
        .manifest = *manifest,
        .abilities = {.has_single_samples = !manifest->merged, .has_times = !manifest->is_exact},
        .memory = -1,
        .streams = g_ptr_array_new_with_free_func((GDestroyNotify)stream_index_free),
        .runs = g_ptr_array_new_with_free_func(free_run),
        .unreadable = g_ptr_array_new_with_free_func(g_free),
        .parts = g_ptr_array_new_with_free_func(manifest->merged ? free_part : NULL),
        .run_by_name = g_hash_table_new(g_str_hash, g_str_equal)};
    if (!manifest->merged) {
        g_ptr_array_add(experiment->parts, &experiment->manifest);
        add_problems(experiment, json_object_get(manifest->details, "missing"));
    }
    *manifest = (struct manifest){0};
    return experiment;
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
    struct experiment *experiment = experiment_new(path, &manifest);
    experiment->abilities.has_archive = true;
    if (experiment->manifest.merged && !read_parts(experiment, error)) {
        experiment_close(experiment);
        return NULL;
    }
    read_streams(experiment, folder);
    read_runs(experiment, ".json");
    read_runs(experiment, ".rank");
    g_ptr_array_sort_with_data(experiment->runs, in_order_of_runs, experiment);
    g_ptr_array_sort_with_data(experiment->streams, in_order_of_their_runs, experiment);
    if (experiment->manifest.merged)
        find_runs_parts(experiment);
    if (!experiment->streams->len && !experiment->unreadable->len)
        g_ptr_array_add(experiment->unreadable,
                        g_strdup("no process was recorded; see what collect printed"));
    return experiment;
}

void experiment_close(struct experiment *experiment)
{
    if (!experiment)
        return;
    g_free(experiment->path);
    close_descriptor(&experiment->memory);
    manifest_clear(&experiment->manifest);
    g_ptr_array_unref(experiment->streams);
    g_ptr_array_unref(experiment->runs);
    g_ptr_array_unref(experiment->unreadable);
    g_ptr_array_unref(experiment->parts);
    g_clear_pointer(&experiment->tree, g_array_unref);
    g_hash_table_unref(experiment->run_by_name);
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
    return g_strdup(newest || access("perf.data", F_OK) ? newest : "perf.data");
}

bool require_single_samples(const GPtrArray *experiments, const char *command, const char *lost,
                            GError **error)
{
    for (guint i = 0; i < experiments->len; i++) {
        const struct experiment *experiment = experiments->pdata[i];
        if (!experiment->abilities.has_single_samples)
            return fail(error, FAILURE_USAGE,
                        "%s needs %s, which -merge did not keep in %s; give it the experiments "
                        "that collect wrote",
                        command, lost, experiment->path);
    }
    return true;
}

bool require_times(const GPtrArray *experiments, const char *command, GError **error)
{
    for (guint i = 0; i < experiments->len; i++) {
        const struct experiment *experiment = experiments->pdata[i];
        if (!experiment->abilities.has_times)
            return fail(error, FAILURE_USAGE,
                        "%s needs samples, and %s has exact counts without their times; for the "
                        "order of events, see collect --trace and analyzer -trace",
                        command, experiment->path);
    }
    return true;
}
