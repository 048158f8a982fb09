#include "analyzer/output/protection.h"

#include "analyzer/load/profile.h"
#include "analyzer/output/destination.h"
#include "analyzer/perfdata/file_reader.h"
#include "analyzer/symbols/path_map.h"
#include "analyzer/view/view.h"
#include "common/host/files.h"
#include "common/host/text.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define A_RECORDING "a recording"
#define OF_EXPERIMENT "part of an experiment"
#define OF_PERF_FOLDER "part of a perf recording"
#define A_PROGRAM "a program, a library or a debug file"

/* Looking for a file among the sources reads the samples again, which these names are spared. */
#define OUTPUT_NAME "\\.(txt|log|csv|json|folded|html|svg|dot|callgrind)$"

enum { HEAD_SIZE = 256, DEEPEST_OWN_FILE = 3 /* archive/sources/KEY/DIGEST */ };

static const char *const own_names[] = {MANIFEST_FILE, TREE_FILE,      STREAMS_FOLDER,
                                        RUNS_FOLDER,   ARCHIVE_FOLDER, NULL};

/* An existing regular file that the output would go to. */
struct victim {
    struct stat status;
    const char *target;
    char head[HEAD_SIZE + 1]; /* its first bytes, and then zeros */
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static bool is_at(const struct victim *victim, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && is_same_file(&status, &victim->status);
}

static bool has_folder(const char *parent, const char *name)
{
    g_autofree char *path = g_build_filename(parent, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* Holds for a file that does not exist yet too, since readers would take that for a part. */
static const char *kind_by_place(const char *target)
{
    g_autofree char *folder = g_strdup(target);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        const char *name = slash + 1, *parent = slash == folder ? "/" : folder;
        *slash = '\0';
        if (g_strv_contains(own_names, name) &&
            (is_experiment(parent) || /* or one whose manifest is damaged */
             (g_str_has_suffix(parent, ".er") && has_folder(parent, STREAMS_FOLDER))))
            return OF_EXPERIMENT;
        if (matches("^(data\\.[0-9]+|kcore_dir)$", name) && is_perf_data(parent))
            return OF_PERF_FOLDER;
    }
    return NULL;
}

static const char *kind_by_content(const struct victim *victim)
{
    static const char *const of_perf[] = {"PERFILE2", "2ELIFREP", "PERFFILE", NULL};
    if (text_has_any_prefix(victim->head, of_perf))
        return A_RECORDING;
    if (memcmp(victim->head, &(uint32_t){BLOCK_MAGIC}, sizeof(uint32_t)) == 0 ||
        matches("^\\{\\s*\"format\":\\s*\"stacktally-experiment\"", victim->head))
        return OF_EXPERIMENT;
    return g_str_has_prefix(victim->head, ELFMAG) ? A_PROGRAM : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it
static bool is_under(const struct victim *victim, const char *folder, const char *name, int levels)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (is_at(victim, path))
        return true;
    g_autoptr(GPtrArray) names = levels ? list_folder(path, "") : NULL;
    for (guint i = 0; names && i < names->len; i++)
        if (is_under(victim, path, names->pdata[i], levels - 1))
            return true;
    return false;
}

static const char *kind_in_experiment(const struct victim *victim,
                                      const struct experiment *experiment)
{
    if (is_at(victim, experiment->path))
        return A_RECORDING;
    const bool is_perfs = !experiment->abilities.has_archive;
    g_autoptr(GPtrArray) names = list_folder(experiment->path, "");
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if ((is_perfs ? matches("^data(\\.[0-9]+)?$", name) : g_strv_contains(own_names, name)) &&
            is_under(victim, experiment->path, name, DEEPEST_OWN_FILE))
            return is_perfs ? OF_PERF_FOLDER : OF_EXPERIMENT;
    }
    return NULL;
}

/* `directory` is where a relative path starts, or NULL. */
static bool is_recorded_as(const struct victim *victim, const struct catalog *catalog,
                           const char *directory, const char *recorded)
{
    g_autofree char *whole = directory && g_path_is_absolute(directory)
                                 ? g_canonicalize_filename(recorded, directory)
                                 : g_strdup(recorded);
    g_auto(GStrv) paths = path_map_apply(catalog->path_map, whole);
    for (char **path = paths; *path; path++)
        if (is_at(victim, *path))
            return true;
    return false;
}

static const char *kind_in_image(const struct victim *victim, const struct catalog *catalog,
                                 const struct image *image)
{
    const char *directory = manifest_text(image->process->run->manifest, "directory");
    char *const *words = image->stream->command;
    /* The kernel runs a script as an argument of its interpreter. */
    const bool is_script = g_str_has_prefix(victim->head, "#!");
    for (size_t i = 0; words[i] && (is_script || (!i && strchr(words[i], '/'))); i++)
        if (is_recorded_as(victim, catalog, directory, words[i]))
            return "a profiled program";
    for (guint i = 0; i < image->stream->jit_dumps->len; i++)
        if (is_at(victim, g_array_index(image->stream->jit_dumps, struct recorded_dump, i).path))
            return "the dump of a profiled program's generated code";
    g_autofree char *map = g_strdup_printf("/tmp/perf-%" PRIu64 ".map", image->stream->pid);
    return is_at(victim, map) ? "the map of a profiled program's generated code" : NULL;
}

static const char *kind_among_inputs(const struct victim *victim, struct inputs inputs)
{
    for (guint i = 0; inputs.scripts && i < inputs.scripts->len; i++)
        if (is_same_file(&victim->status, &g_array_index(inputs.scripts, struct stat, i)))
            return "a script of this run";
    const struct catalog *catalog = inputs.catalog;
    const char *kind = NULL;
    for (guint i = 0; catalog && !kind && i < catalog->experiments->len; i++)
        kind = kind_in_experiment(victim, catalog->experiments->pdata[i]);
    for (guint i = 0; catalog && !kind && i < catalog->images->len; i++)
        kind = kind_in_image(victim, catalog, catalog->images->pdata[i]);
    for (guint i = 0; catalog && !kind && i < catalog->objects->len; i++) {
        const struct load_object *object = catalog->objects->pdata[i];
        if (g_path_is_absolute(object->identity->path) &&
            is_recorded_as(victim, catalog, NULL, object->identity->path))
            kind = A_PROGRAM;
    }
    return kind;
}

/* A relative path is looked for in many folders, so any file that ends so may be the one. */
static bool is_source(const struct victim *victim, const struct catalog *catalog,
                      const struct source_file *file)
{
    g_autofree char *rooted = g_canonicalize_filename(file->path, "/");
    return is_recorded_as(victim, catalog, NULL, file->path) ||
           (g_path_is_absolute(file->path) ? is_at(victim, rooted)
                                           : g_str_has_suffix(victim->target, rooted));
}

static bool may_be_source(const struct victim *victim)
{
    const size_t size = (size_t)MIN(victim->status.st_size, HEAD_SIZE);
    const bool is_text = size && strlen(victim->head) >= size;
    return is_text && (victim->status.st_nlink > 1 || !matches(OUTPUT_NAME, victim->target));
}

/* Whatever the filters and the view mode leave out. */
static bool is_sampled_source(const struct victim *victim, const struct catalog *catalog)
{
    struct profile *profile =
        profile_load(catalog, &(struct load_options){.skips_stacks = true, .skips_amounts = true});
    struct view *view = view_new(&profile->sites, (struct view_options){.mode = VIEW_USER});
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool is_found = false;
    for (guint i = 0; i < view->frames->len && !is_found; i++) {
        const struct frame *frame = view_frame(view, i);
        const struct source_file *files[] = {frame->place.file, frame->function->declared.file};
        for (size_t j = 0; j < G_N_ELEMENTS(files); j++)
            is_found |= files[j] && g_hash_table_add(seen, (void *)files[j]) &&
                        is_source(victim, catalog, files[j]);
    }
    view_free(view);
    profile_free(profile);
    return is_found;
}

static bool check(struct inputs inputs, const char *command, const char *path, bool is_full,
                  GError **error)
{
    if (strcmp(path, "-") == 0)
        return true;
    struct victim victim = {0};
    const bool exists = stat(path, &victim.status) == 0;
    if (!*path || (exists && S_ISDIR(victim.status.st_mode)))
        return fail(error, FAILURE_USAGE, "'%s' is not a file; the order is %s FILE EXPERIMENT",
                    path, command);
    if (exists && !S_ISREG(victim.status.st_mode))
        return true;
    g_autofree char *real = realpath(path, NULL), *target = destination_target(path);
    victim.target = real ? real : target;
    const char *kind = victim.target ? kind_by_place(victim.target) : NULL;
    if (!kind && exists && victim.target) {
        auto_close const int fd = open_regular(path, NULL);
        if (victim.status.st_size && (fd < 0 || read(fd, victim.head, HEAD_SIZE) < 0))
            return fail(error, FAILURE_INPUT,
                        "cannot read %s to see that it is no recording: %s; choose another name",
                        path, g_strerror(errno));
        kind = kind_among_inputs(&victim, inputs);
        kind = kind ? kind : kind_by_content(&victim);
        if (!kind && is_full && may_be_source(&victim) &&
            is_sampled_source(&victim, inputs.catalog))
            kind = "a source file of the profiled code";
    }
    return !kind ||
           fail(error, FAILURE_USAGE,
                "%s is %s, so nothing is written to it; if the output's name was forgotten, the "
                "order is %s FILE EXPERIMENT, and otherwise choose another name",
                path, kind, command);
}

bool protection_check(struct inputs inputs, const char *command, const char *path, GError **error)
{
    return check(inputs, command, path, false, error);
}

bool protection_check_fully(struct inputs inputs, const char *command, const char *path,
                            GError **error)
{
    return check(inputs, command, path, true, error);
}
