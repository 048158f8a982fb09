/* Makes an experiment self-contained, by reading all that a report could and copying what came
 * from outside it. */
#include "analyzer/reports/reports.h"
#include "analyzer/symbols/source_text.h"
#include "common/store/archive.h"
#include "common/store/jit_dump_files.h"

static bool archive_files(const struct load_object *object, GError **error)
{
    if (object->jit_map && !object->is_archived) {
        g_autofree char *path = load_object_jit_map_path(object);
        return archive_store_bytes(path, object->jit_map, error);
    }
    if (object->file && object->key && !object->is_archived &&
        !archive_store_object(object->experiment, object->identity, object->file->fd, error))
        return false;
    return companions_archive(&object->companions, error) &&
           (!object->debug_info || debug_info_save(object->debug_info, error));
}

static bool archive_sources(const struct view *view, GError **error)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    bool was_withheld = false;
    for (guint i = 0; i < view->frames->len; i++) {
        const struct frame *frame = view_frame(view, i);
        const struct source_file *file = frame->place.file;
        const struct load_object *code = frame->site->object;
        /* -disasm asks the object of generated code, and other reports that of its function. */
        if (file && g_hash_table_add(done, (void *)file) &&
            !(source_text_archive(frame->function->object, file, &was_withheld, error) &&
              (!code || !code->jit || source_text_archive(code, file, &was_withheld, error))))
            return false;
    }
    if (was_withheld)
        say("warning: some sources were not archived, since the program may not be allowed to read "
            "them; if you trust it, remove archive/readers from the experiment and run 'analyzer "
            "-archive' on it");
    return true;
}

/* A report may charge a sample of time to the instruction before it. The view asks about that
 * instruction's last byte, so nothing need be decoded here. */
static void add_correctable_places(struct sites *sites)
{
    for (uint32_t i = 0, count = sites->all->len; i < count; i++) {
        const struct site *site = site_at(sites, i);
        if (site->object && !site->show && site->role == OUTCOME_SAMPLED &&
            site->address > load_object_function(site->object, site->address)->start)
            sites_intern(sites, site->object, site->address - 1, ROLE_CALLER);
    }
}

static bool archive_experiment(const struct catalog *catalog, GError **error)
{
    const struct experiment *experiment = catalog->experiments->pdata[0];
    const bool wants_sources =
        g_strcmp0(manifest_text(&experiment->manifest, "archive"), "ldobjects") != 0;
    struct profile *profile =
        profile_load(catalog, &(struct load_options){.skips_stacks = true, .skips_amounts = true});
    add_correctable_places(&profile->sites);
    struct view *view = view_new(&profile->sites, (struct view_options){.mode = VIEW_USER});
    bool is_done = !wants_sources || archive_sources(view, error);
    for (guint i = 0; i < catalog->objects->len && is_done; i++) {
        struct load_object *object = catalog->objects->pdata[i];
        /* It may have been sampled only for its data. */
        if (object->was_sampled && !(load_object_file(object) && object->key) &&
            object->identity->kind <= MAPPING_VDSO)
            say("warning: %s is gone or has changed, and was not archived", object->identity->path);
        is_done = archive_files(object, error);
    }
    for (guint i = 0; i < experiment->streams->len && is_done; i++)
        is_done = jit_dumps_archive(experiment->path, experiment->streams->pdata[i],
                                    experiment->path, error);
    view_free(view);
    profile_free(profile);
    return is_done;
}

bool archive_alone(const char *experiment, const GPtrArray *path_map, GError **error)
{
    struct catalog *alone = catalog_open(&experiment, 1, NULL, error);
    for (guint i = 0; alone && i < path_map->len; i += 2)
        catalog_map_path(alone, path_map->pdata[i], path_map->pdata[i + 1]);
    const bool is_done = alone && archive_experiment(alone, error);
    catalog_close(alone);
    return is_done;
}

bool complete_archive(const struct analysis *analysis, GError **error)
{
    const GPtrArray *experiments = analysis->catalog->experiments;
    for (guint i = 0; i < experiments->len; i++)
        if (!((const struct experiment *)experiments->pdata[i])->abilities.has_archive)
            return fail(error, FAILURE_USAGE,
                        "a perf.data file has no archive; -merge OUT.er turns it into an "
                        "experiment that has one");
    if (experiments->len == 1)
        return archive_experiment(analysis->catalog, error);
    /* A catalog of several shares their objects, but each needs its own copies. */
    bool is_done = true;
    for (guint i = 0; i < experiments->len && is_done; i++)
        is_done = archive_alone(((const struct experiment *)experiments->pdata[i])->path,
                                analysis->catalog->path_map, error);
    return is_done;
}
