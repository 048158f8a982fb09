#include "analyzer/features/python/python_names.h"

#include "analyzer/features/python/python_scopes.h"
#include "analyzer/symbols/source_text.h"
#include "common/format/python_format.h"
#include "common/host/containers.h"

struct python_names {
    GHashTable *sources;
    GHashTable *functions; /* struct kept_function, by what tells them apart */
    GHashTable *images;    /* struct python_image, by struct image */
    GHashTable *scopes;    /* by source object, as from python_scopes */
};

struct kept_function {
    struct python_function function; /* first, so that each converts to the other */
    struct python_names *names;
    char name[];
};

/* One image's facts in the reading. */
struct reading {
    struct python_names *names;
    struct catalog *catalog;
    const struct image *image;
    struct python_image *result;
    GHashTable *files;         /* struct source_object, by number */
    GHashTable *runtime_files; /* those that the runtime has named, by their paths */
    bool are_names_qualified;
};

static void free_image(void *element)
{
    struct python_image *image = element;
    g_hash_table_unref(image->functions);
    g_ptr_array_unref(image->interpreters);
    g_free(image);
}

static char *rest_as_text(const struct cursor *fact)
{
    return g_strndup(fact->failed ? "" : (const char *)fact->at, cursor_left(fact));
}

bool is_plain_interpreter(const struct load_object *object)
{
    return strstr(object->name, "python");
}

bool is_python_launcher(const struct load_object *object)
{
    return g_str_has_prefix(object->name, "python") && !strstr(object->name, ".so");
}

/* What was installed along with an interpreter, as into one of conda's environments, and the code
 * that its libraries have generated. */
static void disown_surroundings(const struct image *image, const struct load_object *interpreter)
{
    g_autofree char *folder = g_path_get_dirname(interpreter->identity->path),
                    *prefix = g_path_get_dirname(folder),
                    *libraries = g_strconcat(prefix, "/lib/", NULL);
    const bool is_installed = g_str_has_suffix(folder, "/bin") || g_str_has_suffix(folder, "/lib");
    for (guint i = 0; i < image->stream->mappings->len; i++) {
        struct load_object *object = image->objects[i];
        const char *path = object->identity->path;
        object->is_runtime |=
            object->identity->kind == MAPPING_ANONYMOUS || is_python_launcher(object) ||
            (is_installed && g_str_has_prefix(path, libraries) && !strstr(path, "-packages/"));
    }
}

struct interpreter_fact {
    uint64_t minor, address, time, finder;
};

static struct interpreter_fact take_interpreter(struct cursor *fact)
{
    struct interpreter_fact taken = {.minor = cursor_varint(fact)};
    taken.address = cursor_varint(fact);
    taken.time = cursor_varint(fact);
    taken.finder = cursor_left(fact) ? cursor_varint(fact) : FOUND_BY_RUNTIME;
    return taken;
}

/* The runtime's facts come before collect's, and begin with an interpreter. */
bool python_describes_running_threads(const struct stream_index *stream)
{
    const GPtrArray *facts = stream->language_facts[LANGUAGE_PYTHON];
    struct cursor fact = facts->len ? cursor_of(facts->pdata[0]) : cursor_over("", 0);
    return cursor_varint(&fact) != PYTHON_FACT_INTERPRETER ||
           take_interpreter(&fact).finder == FOUND_BY_RUNTIME;
}

static void read_interpreter(struct reading *reading, struct cursor *fact)
{
    const struct interpreter_fact found = take_interpreter(fact);
    struct load_object *object =
        image_locate(reading->image, found.address, found.time, NULL).object;
    reading->are_names_qualified = found.minor >= PYTHON_QUALIFIES_NAMES;
    if (!object || fact->failed)
        return;
    g_ptr_array_add(reading->result->interpreters, object);
    /* Without the runtime, the interpreter's code is all that CPU samples have. */
    if (!is_plain_interpreter(object) || found.finder == FOUND_WITHOUT_RUNTIME)
        return;
    object->is_runtime = true;
    disown_surroundings(reading->image, object);
}

static void read_file_fact(struct reading *reading, struct cursor *fact)
{
    const uint64_t number = cursor_varint(fact), size = cursor_varint(fact),
                   modified = cursor_varint(fact);
    g_autofree char *given = rest_as_text(fact);
    /* Python leaves the "./" of a command line in the path. */
    g_autofree char *path = g_path_is_absolute(given) && !strstr(given, "/../")
                                ? g_canonicalize_filename(given, NULL)
                                : g_strdup(given);
    if (fact->failed)
        return;
    /* collect and the runtime may have seen a changing file at different times. */
    const bool is_runtimes = !(number & PYTHON_COMPANION_FACT);
    const struct source_object *source =
        is_runtimes ? NULL : g_hash_table_lookup(reading->runtime_files, path);
    if (!source)
        source = source_object_for(reading->names->sources, reading->catalog, reading->image, path,
                                   size, modified);
    g_hash_table_insert(reading->files, GSIZE_TO_POINTER(number), (void *)source);
    if (is_runtimes)
        g_hash_table_insert(reading->runtime_files, source->identity.path, (void *)source);
}

static void read_function(struct reading *reading, struct cursor *fact)
{
    const uint64_t number = cursor_varint(fact);
    const struct source_object *source =
        g_hash_table_lookup(reading->files, GSIZE_TO_POINTER(cursor_varint(fact)));
    const uint32_t first_line = (uint32_t)cursor_varint(fact);
    g_autofree char *name = rest_as_text(fact);
    if (!source || fact->failed)
        return;
    g_autofree char *key = g_strdup_printf("%p %u %s", (const void *)source, first_line, name);
    struct kept_function *kept = g_hash_table_lookup(reading->names->functions, key);
    if (!kept) {
        kept = g_malloc(sizeof *kept + strlen(name) + 1);
        kept->function =
            (struct python_function){source, memcpy(kept->name, name, strlen(name) + 1), first_line,
                                     reading->are_names_qualified};
        kept->names = reading->names;
        g_hash_table_insert(reading->names->functions, g_steal_pointer(&key), kept);
    }
    g_hash_table_insert(reading->result->functions, GSIZE_TO_POINTER(number), kept);
}

static void read_image(struct python_names *names, struct catalog *catalog,
                       const struct image *image)
{
    const GPtrArray *facts = image->stream->language_facts[LANGUAGE_PYTHON];
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    struct reading reading = {names, catalog, image, g_new(struct python_image, 1),
                              files, paths,   true};
    *reading.result = (struct python_image){g_hash_table_new(NULL, NULL), g_ptr_array_new(),
                                            !python_describes_running_threads(image->stream)};
    g_hash_table_insert(names->images, (void *)image, reading.result);
    for (guint i = 0; i < facts->len; i++) {
        struct cursor fact = cursor_of(facts->pdata[i]);
        const uint64_t kind = cursor_varint(&fact);
        if (kind == PYTHON_FACT_INTERPRETER && !fact.failed)
            read_interpreter(&reading, &fact);
        else if (kind == PYTHON_FACT_FILE)
            read_file_fact(&reading, &fact);
        else if (kind == PYTHON_FACT_FUNCTION)
            read_function(&reading, &fact);
    }
}

void *python_names_read(struct catalog *catalog)
{
    struct python_names *names = NULL;
    for (guint i = 0; i < catalog->images->len; i++) {
        const struct image *image = catalog->images->pdata[i];
        if (!image->stream->language_facts[LANGUAGE_PYTHON])
            continue;
        if (!names) {
            names = g_new(struct python_names, 1);
            *names = (struct python_names){
                source_objects_new(),
                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                g_hash_table_new_full(NULL, NULL, NULL, free_image),
                g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
        }
        read_image(names, catalog, image);
    }
    return names;
}

void python_names_free(void *state)
{
    struct python_names *names = state;
    g_hash_table_unref(names->scopes);
    g_hash_table_unref(names->images);
    g_hash_table_unref(names->functions);
    g_hash_table_unref(names->sources);
    g_free(names);
}

const struct python_image *python_image_of(const struct image *image)
{
    const struct python_names *names = catalog_state_of(image->process->catalog, &python_feature);
    return g_hash_table_lookup(names->images, image);
}

/* NULL if the source is not at hand as it was. */
static const GPtrArray *scopes_in(struct python_names *names, const struct source_object *source)
{
    GPtrArray *scopes = g_hash_table_lookup(names->scopes, source);
    g_autoptr(source_text) text = scopes ? NULL : source_text_read(source->object, &source->file);
    if (text && !text->has_changed)
        g_hash_table_insert(names->scopes, (void *)source, scopes = python_scopes(text->lines));
    return scopes;
}

char *python_function_name(const struct python_function *function)
{
    const GPtrArray *scopes =
        function->is_qualified || strcmp(function->name, "<module>") == 0
            ? NULL
            : scopes_in(((const struct kept_function *)function)->names, function->source);
    const bool has_line = scopes && function->first_line && function->first_line <= scopes->len;
    return g_strconcat(has_line ? scopes->pdata[function->first_line - 1] : "", function->name,
                       NULL);
}
