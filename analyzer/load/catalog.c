#include "analyzer/load/catalog.h"

#include "analyzer/load/generated.h"
#include "analyzer/load/kernel_frames.h"
#include "analyzer/load/languages.h"
#include "analyzer/load/source_objects.h"
#include "analyzer/load/standings.h"
#include "analyzer/perfdata/file_reader.h"
#include "analyzer/perfdata/import.h"

#include <inttypes.h>

static void free_process(void *element)
{
    struct process *process = element;
    g_ptr_array_unref(process->images);
    g_free(process);
}

static void free_image(void *element)
{
    struct image *image = element;
    address_space_clear(&image->space);
    g_free(image->objects);
    g_free(image->biases);
    g_clear_pointer(&image->standings, g_hash_table_unref);
    g_free(image);
}

uint32_t catalog_column(const struct catalog *catalog, const char *name)
{
    for (uint32_t i = 1; i < catalog->width; i++)
        if (strcmp(catalog->columns[i].name, name) == 0)
            return i;
    return COLUMN_SAMPLES;
}

uint32_t catalog_columns_in(const struct catalog *catalog, const struct manifest *manifest)
{
    uint32_t columns = 0;
    for (uint32_t i = 0; i < manifest->metric_count; i++)
        columns |= 1U << catalog_column(catalog, manifest->metrics[i].name);
    const uint32_t wall = catalog->column_of[MEANS_WALL];
    return columns |
           (wall && columns >> wall & 1 ? 1U << catalog->column_of[MEANS_WALL_BLOCKED] : 0);
}

unsigned catalog_images_with(const struct catalog *catalog, enum block_kind kind)
{
    unsigned count = 0;
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        count += image->stream->side_blocks[kind] != NULL;
    }
    return count;
}

static const struct metric_traits *traits_of(const char *name)
{
    FOR_FEATURES_WITH(metrics, feature) {
        for (const struct metric_traits *traits = feature->metrics; traits->name; traits++)
            if (strcmp(traits->name, name) == 0)
                return traits;
    }
    return NULL;
}

static bool add_column(struct catalog *catalog, const char *name, bool is_time, GError **error)
{
    if (catalog_column(catalog, name))
        return true;
    if (catalog->width == MAX_SIDE_COLUMNS)
        return fail(error, FAILURE_USAGE,
                    "these experiments have over %d different metrics; name fewer of them",
                    MAX_SIDE_COLUMNS - 1);
    catalog->column_of[meaning_of(name)] = catalog->width;
    catalog->columns[catalog->width++] =
        (struct column){name, is_time, meaning_of(name), traits_of(name)};
    return true;
}

static bool add_recorded(struct catalog *catalog, const struct recorded_metric *metric,
                         GError **error)
{
    return add_column(catalog, metric->name, metric->is_time, error) &&
           (meaning_of(metric->name) != MEANS_WALL ||
            add_column(catalog, WALL_BLOCKED_NAME, true, error));
}

static bool add_language(struct catalog *catalog, const struct language_rule *rule, GError **error)
{
    for (int i = 0;
         i < MAX_TIME_KINDS && rule->time_kinds[i] && catalog->column_of[MEANS_USER_TIME]; i++) {
        if (!add_column(catalog, rule->time_kinds[i], true, error))
            return false;
        catalog->time_kind_columns[rule->language][i] =
            catalog_column(catalog, rule->time_kinds[i]);
    }
    return true;
}

/* collect plans a language's metrics before it knows whether the program uses that language. */
static bool is_idle(const struct experiment *experiment, const char *name)
{
    const struct metric_traits *traits = traits_of(name);
    if (!traits || !traits->language)
        return false;
    for (guint i = 0; i < experiment->streams->len; i++) {
        const struct stream_index *stream = experiment->streams->pdata[i];
        if (stream->language_facts[traits->language])
            return false;
    }
    return true;
}

static bool add_columns(struct catalog *catalog, const struct experiment *experiment,
                        GError **error)
{
    for (guint i = 0; i < experiment->parts->len; i++) {
        const struct manifest *part = experiment->parts->pdata[i];
        catalog->is_exact &= part->is_exact;
        for (const struct recorded_metric *metric = part->metrics;
             metric < part->metrics + part->metric_count; metric++)
            if (!is_idle(experiment, metric->name) && !add_recorded(catalog, metric, error))
                return false;
    }
    for (guint i = 0; i < experiment->streams->len; i++) {
        const struct stream_index *stream = experiment->streams->pdata[i];
        FOR_FEATURES_WITH(rule, feature) {
            if (stream->language_facts[feature->rule->language] &&
                (!feature->rule->divides_cpu_time || feature->rule->divides_cpu_time(stream)) &&
                !add_language(catalog, feature->rule, error))
                return false;
        }
    }
    return true;
}

static bool has_room_for(const struct catalog *catalog, const struct experiment *experiment,
                         GError **error)
{
    return experiment->streams->len <= MAX_IMAGES - catalog->images->len ||
           fail(error, FAILURE_USAGE, "these experiments have over %d streams; name fewer of them",
                MAX_IMAGES);
}

static struct process *process_of(struct catalog *catalog, GHashTable *known,
                                  const struct experiment *experiment,
                                  const struct stream_index *stream)
{
    g_autofree char *key =
        stream->has_start ? g_strdup_printf("%" PRIu64 " %s", stream->process, stream->run_name)
                          : g_strdup(stream->path);
    struct process *process = g_hash_table_lookup(known, key);
    if (!process) {
        process = g_new(struct process, 1);
        *process = (struct process){catalog->processes->len, experiment,
                                    experiment_run(experiment, stream->run_name), g_ptr_array_new(),
                                    .catalog = catalog};
        process->columns = catalog_columns_in(catalog, process->run->manifest);
        g_ptr_array_add(catalog->processes, process);
        g_hash_table_insert(known, g_steal_pointer(&key), process);
    }
    return process;
}

/* What has been met while the experiments are opened. */
struct known_files {
    GHashTable *objects; /* by load_object_name_in_profile */
    GHashTable *twins;   /* by build ID */
};

static void add_twin(const struct known_files *known, struct load_object *object, struct twin twin)
{
    GHashTable *twins = g_hash_table_lookup(known->twins, twin.identity->build_id);
    if (!twins)
        g_hash_table_insert(known->twins, twin.identity->build_id,
                            twins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free));
    object->twins = object->twins ? object->twins : g_hash_table_ref(twins);
    g_hash_table_insert(twins,
                        g_strdup_printf("%p %" PRIu64 " %s", (const void *)twin.experiment,
                                        twin.identity->size, twin.identity->path),
                        g_memdup2(&twin, sizeof twin));
}

static struct load_object *object_of(struct catalog *catalog, const struct known_files *known,
                                     const struct image *image, const struct mapping *mapping)
{
    g_autofree char *key = load_object_name_in_profile(image->stream, &mapping->file);
    struct load_object *object = g_hash_table_lookup(known->objects, key);
    if (!object) {
        object = load_object_new(image->process->experiment->path, image->stream, &mapping->file);
        object->index = catalog->objects->len;
        object->path_map = catalog->path_map;
        g_ptr_array_add(catalog->objects, object);
        g_hash_table_insert(known->objects, g_steal_pointer(&key), object);
        object->directory = manifest_text(image->process->run->manifest, "directory");
    }
    load_object_add_experiment(object, catalog->experiments->len - 1);
    if (mapping->was_sampled && mapping->file.kind == MAPPING_ELF && *mapping->file.build_id)
        add_twin(known, object, (struct twin){image->process->experiment->path, &mapping->file});
    /* Only an experiment that sampled it has archived it. */
    if (mapping->was_sampled && !object->was_sampled)
        object->experiment = object->companions.experiment = image->process->experiment->path;
    object->was_sampled |= mapping->was_sampled;
    return object;
}

static void add_images(struct catalog *catalog, const struct known_files *known,
                       const struct experiment *experiment)
{
    g_autoptr(GHashTable) processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < experiment->streams->len; i++) {
        const struct stream_index *stream = experiment->streams->pdata[i];
        struct process *process = process_of(catalog, processes, experiment, stream);
        struct image *image = g_new(struct image, 1);
        *image = (struct image){.index = catalog->images->len,
                                .stream = stream,
                                .process = process,
                                .objects = g_new(struct load_object *, stream->mappings->len),
                                .biases = g_new(uint64_t, stream->mappings->len)};
        FOR_FEATURES_WITH(rule, feature) {
            image->has_languages |= stream->language_facts[feature->rule->language] != NULL;
        }
        address_space_init(&image->space, stream->mappings);
        for (guint j = 0; j < stream->mappings->len; j++)
            image->objects[j] = object_of(catalog, known, image,
                                          &g_array_index(stream->mappings, struct mapping, j));
        for (uint32_t j = 0; j < process->run->manifest->metric_count; j++)
            image->column_of[j] = catalog_column(catalog, process->run->manifest->metrics[j].name);
        g_ptr_array_add(process->images, image);
        g_ptr_array_add(catalog->images, image);
    }
}

/* A mapping by offsets is placed by its file, which may turn up only now. */
static void find_biases(const struct catalog *catalog)
{
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        for (guint j = 0; j < image->stream->mappings->len; j++) {
            const struct mapping *mapping =
                &g_array_index(image->stream->mappings, struct mapping, j);
            const struct elf_file *file =
                mapping->is_by_offset ? load_object_file(image->objects[j]) : NULL;
            uint64_t shift;
            const bool is_placed =
                file && elf_file_code_shift(file, mapping->start - mapping->bias,
                                            mapping->end - mapping->start, 0, &shift);
            image->biases[j] = mapping->bias - (is_placed ? shift : 0);
        }
    }
}

static char *child_key(const struct process *process, uint64_t pid)
{
    return g_strdup_printf("%p %" PRIu64, (const void *)process->run, pid);
}

static void find_fatal_signals(struct catalog *catalog)
{
    g_autoptr(GHashTable) signals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        for (guint j = 0; j < image->stream->killed_children->len; j++) {
            const struct killed_child *child =
                &g_array_index(image->stream->killed_children, struct killed_child, j);
            g_hash_table_insert(signals, child_key(image->process, child->pid), (void *)child);
        }
    }
    for (guint i = 0; i < catalog->processes->len; i++) {
        struct process *process = catalog->processes->pdata[i];
        const struct stream_index *stream = process_last_stream(process);
        g_autofree char *key = child_key(process, stream->pid);
        const struct killed_child *child = g_hash_table_lookup(signals, key);
        if (child && !stream->has_ended) { /* else an earlier or later process had the same ID */
            process->fatal_signal = child->signal_number;
            process->death_time = child->time;
        }
    }
}

struct catalog *catalog_open(const char *const paths[], size_t count, const GPtrArray *path_map,
                             GError **error)
{
    struct catalog *catalog = g_new(struct catalog, 1);
    *catalog = (struct catalog){
        .experiments = g_ptr_array_new_with_free_func((GDestroyNotify)experiment_close),
        .processes = g_ptr_array_new_with_free_func(free_process),
        .images = g_ptr_array_new_with_free_func(free_image),
        .objects = g_ptr_array_new_with_free_func((GDestroyNotify)load_object_free),
        .path_map = g_ptr_array_new_with_free_func(g_free),
        .generated_sources = source_objects_new(),
        .is_exact = true,
        .columns = {[COLUMN_SAMPLES] = {.name = "samples"}},
        .width = 1};
    g_autoptr(GHashTable) objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) twins =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < count; i++) {
        struct experiment *experiment = is_perf_data(paths[i])
                                            ? perf_data_open(paths[i], path_map, error)
                                            : experiment_open(paths[i], error);
        if (experiment)
            g_ptr_array_add(catalog->experiments, experiment);
        if (!experiment || !has_room_for(catalog, experiment, error) ||
            !add_columns(catalog, experiment, error)) {
            catalog_close(catalog);
            return NULL;
        }
        add_images(catalog, &(struct known_files){objects, twins}, experiment);
    }
    find_fatal_signals(catalog);
    find_biases(catalog);
    standings_find(catalog);
    for (guint i = 0; i < catalog->images->len; i++)
        image_read_jit_dumps(catalog, catalog->images->pdata[i]);
    FOR_FEATURES_WITH(open, feature) {
        catalog->feature_states[feature_index(feature)] = feature->open(catalog);
    }
    catalog->sides.count = 1;
    catalog->sides.width = catalog->width;
    return catalog;
}

void catalog_map_path(struct catalog *catalog, const char *old, const char *new)
{
    g_ptr_array_add(catalog->path_map, g_strdup(old));
    g_ptr_array_add(catalog->path_map, g_strdup(new));
    for (guint i = 0; i < catalog->objects->len; i++)
        load_object_close_files(catalog->objects->pdata[i]);
    find_biases(catalog);
}

void catalog_close(struct catalog *catalog)
{
    if (!catalog)
        return;
    g_ptr_array_unref(catalog->objects);
    FOR_FEATURES_WITH(close, feature) { /* only now, since it may hold an object's identity */
        if (catalog_state_of(catalog, feature))
            feature->close(catalog_state_of(catalog, feature));
    }
    g_hash_table_unref(catalog->generated_sources);
    kernel_catalog_free(catalog->kernel);
    g_ptr_array_unref(catalog->images);
    g_ptr_array_unref(catalog->processes);
    g_ptr_array_unref(catalog->experiments);
    g_ptr_array_unref(catalog->path_map);
    g_free(catalog);
}

void image_use_language(struct image *image, enum language language)
{
    GPtrArray **facts = &((struct stream_index *)image->stream)->language_facts[language];
    *facts = *facts ? *facts : g_ptr_array_new();
    image->has_languages = true;
}

struct location_in_object image_locate(const struct image *image, uint64_t address, uint64_t time,
                                       bool *is_lasting)
{
    const struct mapping *mapping = address_space_find(&image->space, address, time, is_lasting);
    if (image->generated && (!mapping || mapping->file.kind == MAPPING_ANONYMOUS ||
                             mapping->file.kind == MAPPING_FILE)) {
        const struct jit_location found = jit_table_locate(image->generated->jit, address, time);
        if (is_lasting)
            *is_lasting &= found.is_lasting;
        if (found.code && !found.code->is_bytecode)
            return (struct location_in_object){image->generated, found.place};
    }
    if (!mapping)
        return (struct location_in_object){NULL, 0};
    const ptrdiff_t index = mapping - (const struct mapping *)image->stream->mappings->data;
    return (struct location_in_object){image->objects[index], address - image->biases[index]};
}
