/* -merge: the sum of the experiments as one. Runs keep their order and are only renumbered, so the
 * grouping of several merges leaves no trace. A lone perf.data file is converted instead. */
#include "analyzer/load/kernel_frames.h"
#include "analyzer/merge/conversion.h"
#include "analyzer/merge/merged_stream.h"
#include "analyzer/reports/reports.h"
#include "common/host/files.h"
#include "common/host/text.h"
#include "common/store/archive.h"
#include "common/store/jit_dump_files.h"
#include "common/store/staging.h"

#include <errno.h>
#include <unistd.h>

struct merger {
    const char *path; /* of the hidden folder */
    struct tree_builder *tree;
    GHashTable *images_of_run; /* GPtrArrays, for the runs that are to be merged */
    json_t *parts, *problems;
    guint run_count;
};

/* A run's kernel totals cannot be divided, so it is taken whole or not at all. */
static bool choose_runs(const struct analysis *analysis, GHashTable *images_of_run, GError **error)
{
    const struct catalog *catalog = analysis->catalog;
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (kind != FILTER_PROCESS && analysis->filters[kind])
            return fail(error, FAILURE_USAGE,
                        "-merge keeps whole runs, so it cannot follow -%s; give that after it",
                        filter_names[kind]);
    auto_selection chosen = {0};
    const char *list = analysis->filters[FILTER_PROCESS];
    if (list && !filter_processes(list, catalog, &chosen, error))
        return false;
    for (guint i = 0; i < catalog->experiments->len && !list; i++) {
        const struct experiment *experiment = catalog->experiments->pdata[i];
        for (guint j = 0; j < experiment->runs->len; j++)
            g_hash_table_insert(images_of_run, experiment->runs->pdata[j], g_ptr_array_new());
    }
    for (guint i = 0; i < catalog->processes->len && list; i++) {
        const struct process *process = catalog->processes->pdata[i];
        if (selection_takes_process(&chosen, process))
            g_hash_table_insert(images_of_run, (void *)process->run, g_ptr_array_new());
    }
    for (guint i = 0; i < catalog->images->len; i++) {
        struct image *image = catalog->images->pdata[i];
        GPtrArray *images = g_hash_table_lookup(images_of_run, image->process->run);
        if (images && !selection_takes_process(&chosen, image->process))
            return fail(error, FAILURE_USAGE,
                        "-merge keeps whole runs of collect, and -process_select leaves process "
                        "%u out of one; select it too",
                        image->process->index + 1);
        if (images)
            g_ptr_array_add(images, image);
    }
    return true;
}

static bool copy_jit_map(const struct merger *merger, const struct image *image, const char *name,
                         GError **error)
{
    const char *experiment = image->process->experiment->path;
    g_autofree char *from = archive_jit_map_path(experiment, image->stream);
    g_autofree char *to = archive_path(merger->path, "maps", name);
    g_autoptr(GBytes) names = read_file(from, NULL);
    names = names ? names : read_live_jit_map(experiment, image->stream);
    return (!names || archive_store_bytes(to, names, error)) &&
           jit_dumps_archive(experiment, image->stream, merger->path, error);
}

/* Neighbouring runs with the same manifest are one part. */
static void count_in_part(json_t *parts, const struct manifest *manifest, json_int_t runs)
{
    g_autoptr(json_t) json = manifest_to_json(manifest);
    json_t *last = json_array_get(parts, json_array_size(parts) - 1);
    if (json_equal(json_object_get(last, "manifest"), json))
        json_object_set_new(last, "runs",
                            json_integer(json_integer_value(json_object_get(last, "runs")) + runs));
    else
        json_array_append_new(parts, json_pack("{sI sO}", "runs", runs, "manifest", json));
}

static bool merge_run(struct merger *merger, const struct run *run, const GPtrArray *images,
                      GError **error)
{
    g_autofree char *name = g_strdup_printf("%u", ++merger->run_count);
    count_in_part(merger->parts, run->manifest, 1);
    if ((run->has_summary && !run_summary_write(&run->summary, merger->path, name, error)) ||
        (run->rank.count && !run_rank_write(&run->rank, merger->path, name, error)) ||
        (images->len && !kernel_stacks_copy(images->pdata[0], merger->path, name, error)))
        return false;
    for (guint i = 0; i < images->len; i++) {
        g_autofree char *stream = g_strdup_printf("%s.%u" STREAM_SUFFIX, name, i + 1);
        g_autofree char *path = g_build_filename(merger->path, STREAMS_FOLDER, stream, NULL);
        if (!merged_stream_write(images->pdata[i], merger->tree, path, error) ||
            !copy_jit_map(merger, images->pdata[i], stream, error))
            return false;
    }
    return true;
}

/* A name in the archive stands for its contents, so the first copy serves all. Links are not
 * followed, since they could lead to any file of the user's. */
// NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it
static bool copy_archived(const char *from, const char *to, int levels, GError **error)
{
    struct stat status;
    if (lstat(from, &status) || S_ISLNK(status.st_mode))
        return true;
    if (S_ISREG(status.st_mode) && access(to, F_OK)) {
        auto_close const int fd = open_regular(from, NULL);
        return fd >= 0 ? archive_store(to, fd, error)
                       : fail(error, FAILURE_INPUT, "cannot read %s: %s", from, g_strerror(errno));
    }
    g_autoptr(GPtrArray) names = list_folder(from, "");
    for (guint i = 0; i < names->len && levels; i++) {
        g_autofree char *source = g_build_filename(from, names->pdata[i], NULL);
        g_autofree char *target = g_build_filename(to, names->pdata[i], NULL);
        if (strcmp(names->pdata[i], "maps") != 0 &&
            !copy_archived(source, target, levels - 1, error))
            return false;
    }
    return true;
}

static bool merge_experiment(struct merger *merger, const struct experiment *experiment,
                             GError **error)
{
    enum { ARCHIVE_LEVELS = 3 }; /* sources/KEY/DIGEST */
    for (guint i = 0; i < experiment->unreadable->len; i++)
        json_array_append_new(merger->problems, text_json(experiment->unreadable->pdata[i]));
    if (!experiment->runs->len)
        count_in_part(merger->parts, experiment->parts->pdata[0], 0);
    for (guint i = 0; i < experiment->runs->len; i++) {
        const struct run *run = experiment->runs->pdata[i];
        const GPtrArray *images = g_hash_table_lookup(merger->images_of_run, run);
        if (images && !merge_run(merger, run, images, error))
            return false;
    }
    g_autofree char *from = g_build_filename(experiment->path, ARCHIVE_FOLDER, NULL);
    g_autofree char *to = g_build_filename(merger->path, ARCHIVE_FOLDER, NULL);
    return copy_archived(from, to, ARCHIVE_LEVELS, error);
}

/* Outside "merged", it repeats the first part's. */
static bool write_manifest(const struct merger *merger, GError **error)
{
    struct manifest manifest;
    if (!manifest_from_json(json_object_get(json_array_get(merger->parts, 0), "manifest"),
                            &manifest))
        return fail(error, FAILURE_INPUT, "the first experiment's manifest is damaged");
    manifest.merged = json_pack("{sO sO}", "parts", merger->parts, "problems", merger->problems);
    const bool is_written = manifest_write(&manifest, merger->path, error);
    manifest_clear(&manifest);
    return is_written;
}

static bool write_merged(const struct catalog *catalog, GHashTable *images_of_run, const char *path,
                         GError **error)
{
    g_autoptr(json_t) parts = json_array(), problems = json_array();
    struct merger merger = {path, tree_builder_new(), images_of_run, parts, problems, 0};
    bool is_done = true;
    for (guint i = 0; i < catalog->experiments->len && is_done; i++)
        is_done = merge_experiment(&merger, catalog->experiments->pdata[i], error);
    is_done = is_done && tree_builder_write(merger.tree, path, error);
    tree_builder_free(merger.tree);
    return is_done && write_manifest(&merger, error);
}

static bool cannot_write(const char *name, int cause, GError **error)
{
    return cause == EEXIST
               ? fail(error, FAILURE_USAGE,
                      "%s already exists, and -merge replaces nothing; give a new name first: "
                      "-merge OUT.er A.er B.er",
                      name)
               : fail(error, FAILURE_INPUT, "cannot write %s: %s; name another place", name,
                      g_strerror(cause));
}

bool merge_experiments(const struct analysis *analysis, const char *argument, GError **error)
{
    g_autofree char *name = experiment_name_trimmed(argument);
    g_autoptr(GHashTable) images_of_run =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    struct stat status;
    if (lstat(name, &status) == 0)
        return cannot_write(name, EEXIST, error);
    if (!experiment_name_check(name, error) || !choose_runs(analysis, images_of_run, error))
        return false;
    g_autofree char *staged = staging_begin(name);
    if (!staged)
        return cannot_write(name, errno, error);
    analysis_read_kernel_stacks(analysis);
    const struct catalog *catalog = analysis->catalog;
    const struct experiment *first = catalog->experiments->pdata[0];
    if (!(catalog->experiments->len == 1 && !first->abilities.has_archive
              ? conversion_write(first, staged, error)
              : write_merged(catalog, images_of_run, staged, error)) ||
        !archive_alone(staged, catalog->path_map, error)) {
        remove_tree(staged);
        g_prefix_error(error, "%s was not written: ", name);
        return false;
    }
    return staging_publish(staged, name) || cannot_write(name, errno, error);
}
