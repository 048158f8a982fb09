#include "analyzer/load/source_objects.h"

#include <inttypes.h>

static void free_source(void *element)
{
    struct source_object *source = element;
    g_free(source->identity.path);
    g_free(source);
}

GHashTable *source_objects_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_source);
}

static struct source_object *new_source(struct catalog *catalog, const struct image *image,
                                        struct file_identity identity, const char *version)
{
    struct source_object *source = g_new(struct source_object, 1);
    source->identity = identity;
    struct load_object *object = source->object =
        load_object_new(image->process->experiment->path, image->stream, &source->identity);
    source->file = (struct source_file){identity.path, object->name, NULL};
    object->key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, version, -1);
    object->path_map = catalog->path_map;
    object->directory = manifest_text(image->process->run->manifest, "directory");
    object->is_source = object->has_opened = true;
    object->source_folders = g_ptr_array_new();
    object->index = catalog->objects->len;
    g_ptr_array_add(catalog->objects, object);
    return source;
}

const struct source_object *source_object_for(GHashTable *known, struct catalog *catalog,
                                              const struct image *image, const char *path,
                                              uint64_t size, uint64_t modified)
{
    g_autofree char *version = g_strdup_printf("%" PRIu64 " %" PRIu64 " %s", size, modified, path);
    struct source_object *source = g_hash_table_lookup(known, version);
    if (!source) {
        source = new_source(
            catalog, image,
            (struct file_identity){MAPPING_FILE, g_strdup(path), "", size, modified}, version);
        g_hash_table_insert(known, g_steal_pointer(&version), source);
    }
    guint number;
    g_ptr_array_find(catalog->experiments, image->process->experiment, &number);
    load_object_add_experiment(source->object, number);
    return source;
}
