#include "analyzer/load/kernel_frames.h"

#include "analyzer/load/catalog.h"
#include "analyzer/load/resolver.h"
#include "common/host/files.h"
#include "common/store/archive.h"

#include <unistd.h>

struct kernel_catalog {
    GHashTable *by_run;  /* struct kernel_frames */
    GHashTable *objects; /* struct kernel_object, by name */
    GHashTable *places;  /* struct kernel_place, by their objects' names and their own */
    unsigned damaged_files;
};

/* Those of one run. */
struct kernel_frames {
    struct kernel_stacks *stacks;
    GPtrArray *places; /* for each of its functions; equal ones are the same in all runs */
};

struct kernel_object {
    struct file_identity identity;
    struct load_object *object;
};

static char *path_of(const struct process *process)
{
    return run_file_path(process->experiment->path, process->run->name, KERNEL_STACKS_SUFFIX);
}

bool catalog_has_kernel_stacks(const struct catalog *catalog)
{
    const struct run *last = NULL;
    for (guint i = 0; i < catalog->processes->len; i++) {
        const struct process *process = catalog->processes->pdata[i];
        g_autofree char *path = process->run == last ? NULL : path_of(process);
        if (path && access(path, F_OK) == 0)
            return true;
        last = process->run;
    }
    return false;
}

/* It has no file, and no addresses. */
static struct load_object *object_named(struct catalog *catalog, const struct image *image,
                                        char *name)
{
    struct kernel_object *known = g_hash_table_lookup(catalog->kernel->objects, name);
    if (!known) {
        known = g_new(struct kernel_object, 1);
        known->identity = (struct file_identity){MAPPING_KERNEL, name, "", 0, 0};
        struct load_object *object = known->object =
            load_object_new(image->process->experiment->path, image->stream, &known->identity);
        object->has_opened = object->is_archived = true;
        object->jit_map = g_bytes_new(NULL, 0);
        object->index = catalog->objects->len;
        g_ptr_array_add(catalog->objects, object);
        g_hash_table_insert(catalog->kernel->objects, name, known);
    }
    guint number;
    g_ptr_array_find(catalog->experiments, image->process->experiment, &number);
    load_object_add_experiment(known->object, number);
    return known->object;
}

static struct kernel_place *place_of(struct catalog *catalog, const struct image *image,
                                     struct kernel_function function)
{
    const struct kernel_place fresh = {object_named(catalog, image, function.object),
                                       function.name};
    g_autofree char *key = g_strdup_printf("%u %s", fresh.object->index, fresh.name);
    struct kernel_place *place = g_hash_table_lookup(catalog->kernel->places, key);
    if (!place)
        g_hash_table_insert(catalog->kernel->places, g_steal_pointer(&key),
                            place = g_memdup2(&fresh, sizeof fresh));
    return place;
}

static struct kernel_frames *read_frames(struct catalog *catalog, const struct image *image)
{
    g_autofree char *path = path_of(image->process);
    g_autoptr(GBytes) bytes = read_file(path, NULL);
    struct kernel_stacks *stacks = bytes ? kernel_stacks_parse(cursor_of(bytes)) : NULL;
    catalog->kernel->damaged_files += !stacks && access(path, F_OK) == 0;
    if (!stacks)
        return NULL;
    GPtrArray *places = g_ptr_array_sized_new(stacks->functions->len);
    for (guint i = 0; i < stacks->functions->len; i++)
        g_ptr_array_add(
            places,
            place_of(catalog, image, g_array_index(stacks->functions, struct kernel_function, i)));
    return g_memdup2(&(struct kernel_frames){stacks, places}, sizeof(struct kernel_frames));
}

static void free_frames(void *element)
{
    struct kernel_frames *frames = element;
    if (!frames)
        return;
    kernel_stacks_free(frames->stacks);
    g_ptr_array_unref(frames->places);
    g_free(frames);
}

unsigned catalog_read_kernel_stacks(struct catalog *catalog)
{
    if (catalog->kernel)
        return catalog->kernel->damaged_files;
    struct kernel_catalog *kernel = catalog->kernel = g_new(struct kernel_catalog, 1);
    *kernel =
        (struct kernel_catalog){g_hash_table_new_full(NULL, NULL, NULL, free_frames),
                                g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free), 0};
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        if (!g_hash_table_contains(kernel->by_run, image->process->run))
            g_hash_table_insert(kernel->by_run, (void *)image->process->run,
                                read_frames(catalog, image));
    }
    return kernel->damaged_files;
}

void kernel_catalog_free(struct kernel_catalog *kernel)
{
    if (!kernel)
        return;
    g_hash_table_unref(kernel->places);
    g_hash_table_unref(kernel->objects);
    g_hash_table_unref(kernel->by_run);
    g_free(kernel);
}

/* NULL if it has none, or they have not been read. */
static const struct kernel_frames *frames_of(const struct image *image)
{
    const struct kernel_catalog *kernel = image->process->catalog->kernel;
    return kernel ? g_hash_table_lookup(kernel->by_run, image->process->run) : NULL;
}

bool image_has_kernel_stacks(const struct image *image)
{
    return frames_of(image);
}

bool kernel_stacks_copy(const struct image *image, const char *experiment, const char *name,
                        GError **error)
{
    const struct kernel_frames *frames = frames_of(image);
    if (!frames)
        return true;
    g_autofree char *path = run_file_path(experiment, name, KERNEL_STACKS_SUFFIX);
    g_autoptr(GBytes) bytes = kernel_stacks_without_samples(frames->stacks);
    return archive_store_bytes(path, bytes, error);
}

void kernel_sites_clear(struct kernel_sites *known)
{
    g_free(known->of_function);
    *known = (struct kernel_sites){0};
}

uint32_t kernel_sites_resolve(struct kernel_sites *known, struct resolver *resolver,
                              site_shower *show, const struct image *image,
                              const struct sample *sample, uint32_t *sites)
{
    const struct kernel_frames *frames =
        sample->flags & SAMPLE_HAS_KERNEL_STACK ? frames_of(image) : NULL;
    if (!frames || sample->kernel_stack >= frames->stacks->stacks->len)
        return 0;
    if (known->frames != frames) {
        kernel_sites_clear(known);
        *known = (struct kernel_sites){frames, g_new0(uint32_t, frames->places->len)};
    }
    const struct kernel_stack *stack = frames->stacks->stacks->pdata[sample->kernel_stack];
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint32_t *site = &known->of_function[stack->functions[i]];
        if (!*site) {
            const uintptr_t place = (uintptr_t)frames->places->pdata[stack->functions[i]];
            pthread_mutex_lock(resolver->mutex);
            *site = sites_derive(resolver->sites,
                                 (struct site){.role = ROLE_CALLER, .show = show, .detail = place});
            pthread_mutex_unlock(resolver->mutex);
        }
        sites[i] = *site;
    }
    return stack->depth;
}

/* A sum says itself which stack it has. */
struct kernel_join kernel_join_for(const struct image *image)
{
    const struct kernel_frames *frames = image_has_single_samples(image) ? frames_of(image) : NULL;
    return (struct kernel_join){.image = image, .stacks = frames ? frames->stacks : NULL};
}

static void take_part(struct kernel_join *join, struct sample *sample)
{
    sample->flags |= SAMPLE_HAS_KERNEL_STACK;
    sample->kernel_stack = join->next++->stack;
    sample->weight = join->weight_left / join->parts_left--;
    join->weight_left -= sample->weight;
}

void kernel_join_begin(struct kernel_join *join, struct block_reader *reader)
{
    struct sample *sample = &reader->sample;
    const struct column *columns = join->image->process->catalog->columns;
    if (columns[join->image->column_of[sample->metric]].meaning != MEANS_SYSTEM_TIME)
        return;
    uint64_t key = reader->tid;
    for (uint32_t i = 0; i < reader->depth; i++)
        key = kernel_key_add(key, reader->frames[i]);
    join->parts_left =
        kernel_stacks_find(join->stacks, key, sample->time, sample->weight, &join->next);
    join->weight_left = sample->weight;
    if (join->parts_left)
        take_part(join, sample);
}

bool kernel_join_continue(struct kernel_join *join, struct block_reader *reader)
{
    if (join->has_continued)
        reader->count = 1;
    join->has_continued = join->parts_left;
    if (!join->parts_left)
        return false;
    reader->count = 0;
    reader->kept = reader->depth;
    take_part(join, &reader->sample);
    return true;
}
