#include "analyzer/load/generated.h"

#include "analyzer/load/source_objects.h"
#include "analyzer/symbols/jit_dump.h"
#include "common/format/jit_dump_format.h"
#include "common/host/files.h"
#include "common/store/jit_dump_files.h"

/* Each costs a load object. The lines of any more are left out. */
enum { MOST_FILES = 100000 };

static struct load_object *object_of(const struct source_file *file)
{
    const char *source = (const char *)file - offsetof(struct source_object, file);
    return ((const struct source_object *)source)->object;
}

void image_adopt_code(struct catalog *catalog, struct image *image, struct jit_table *table)
{
    static char nothing[] = "";
    static const struct file_identity identity = {MAPPING_ANONYMOUS, nothing, nothing, 0, 0};
    table->object_of = object_of;
    jit_table_seal(table);
    struct load_object *object = image->generated =
        load_object_new(image->process->experiment->path, image->stream, &identity);
    object->jit = table;
    object->path_map = catalog->path_map;
    object->directory = manifest_text(image->process->run->manifest, "directory");
    object->index = catalog->objects->len;
    g_ptr_array_add(catalog->objects, object);
    guint number = 0;
    g_ptr_array_find(catalog->experiments, image->process->experiment, &number);
    load_object_add_experiment(object, number);
    image->has_languages = true;
}

char *script_path(const char *name)
{
    if (g_str_has_prefix(name, "data:"))
        return g_strdup_printf("<data-URL-%08x>", g_str_hash(name));
    g_autofree char *address = g_strndup(name, strcspn(name, "?#"));
    char *path =
        g_str_has_prefix(name, "file://") ? g_filename_from_uri(address, NULL, NULL) : NULL;
    return path ? path : g_strdup(strstr(address, "://") ? address : name);
}

static GBytes *map_dump(const struct image *image, const struct recorded_dump *dump)
{
    auto_close const int fd = jit_dump_open(image->process->experiment->path, image->stream, dump);
    g_autoptr(GMappedFile) file = fd >= 0 ? g_mapped_file_new_from_fd(fd, false, NULL) : NULL;
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* Returns what is wrong with it, or NULL. */
static const char *read_dump(const struct image *image, const struct recorded_dump *dump,
                             struct jit_table *table)
{
    const struct stream_index *stream = image->stream;
    g_autoptr(GBytes) contents = map_dump(image, dump);
    if (!contents)
        return "is not in the archive, and the original is gone or has been written over, so "
               "generated code has no names; put it back, or beside the perf.data file";
    table->has_other_clock |= dump->flags & JIT_DUMP_HAS_OTHER_CLOCK;
    const struct jit_dump_reader reader = {
        stream->pid, dump->flags & JIT_DUMP_IS_INHERITED ? stream->start_time : UINT64_MAX,
        stream->has_ended ? stream->end_time : UINT64_MAX};
    const enum jit_dump_state state = jit_dump_read(contents, reader, table);
    return state == JIT_DUMP_UNREADABLE ? "is no jitdump, so generated code has no names"
           : state == JIT_DUMP_CUT_SHORT
               ? "is cut short or damaged, so some generated code has no names; a program that is "
                 "still running, or was killed, may not have written all of it"
               : NULL;
}

/* In order, so that objects are numbered alike in every run. */
static void find_files(struct catalog *catalog, const struct image *image, struct jit_table *table)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(table->files), (GCompareFunc)strcmp);
    guint count = 0;
    for (const GList *name = names; name && count++ < MOST_FILES; name = name->next) {
        g_autofree char *path = script_path(name->data);
        const struct source_object *source =
            source_object_for(catalog->generated_sources, catalog, image, path, 0, 0);
        struct load_object *object = source->object;
        if (object->directory && !object->source_folders->len)
            g_ptr_array_add(object->source_folders, (char *)object->directory);
        g_hash_table_insert(table->files, name->data, (void *)&source->file);
    }
}

void image_read_jit_dumps(struct catalog *catalog, struct image *image)
{
    const GArray *dumps = image->stream->jit_dumps;
    if (!dumps->len || image->stream->side_blocks[BLOCK_CODE])
        return;
    struct jit_table *table = jit_table_new();
    for (guint i = 0; i < dumps->len; i++) {
        const struct recorded_dump *dump = &g_array_index(dumps, struct recorded_dump, i);
        const char *problem = read_dump(image, dump, table);
        if (problem && !table->problem)
            table->problem = g_strdup_printf("%s %s", dump->path, problem);
    }
    find_files(catalog, image, table);
    image_adopt_code(catalog, image, table);
    if (table->has_other_clock && table->reuses_addresses && !table->problem)
        table->problem = g_strdup(
            "a jitdump and the samples are on different clocks, so addresses that held several "
            "functions have no names; give 'perf record' the option -k mono");
}
