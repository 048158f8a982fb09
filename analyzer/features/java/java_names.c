#include "analyzer/features/java/java_names.h"

#include "common/format/java_format.h"
#include "common/host/containers.h"

enum { ANCESTORS_SEARCHED = 4 }; /* as from build/classes/java/main up to a Gradle project */

struct java_names {
    struct catalog *catalog;
    struct file_identity identity, heap_identity;
    /* The catalog's: of the methods, and of the types once one has been allocated. */
    struct load_object *object, *heap_object;
    GStringChunk *texts; /* of the files, classes and functions */
    GHashTable *files, *functions;
    GHashTable *methods; /* by image, a table from numbers to struct java_method */
};

struct java_class {
    char *name;
    const struct source_file *file;
    bool is_glue;
};

static char *keep_text(struct java_names *names, const char *text)
{
    return text ? g_string_chunk_insert(names->texts, text) : NULL;
}

/* JVMTI's "modified UTF-8" encodes each half of a surrogate pair by itself. */
static char *take_text(struct cursor *fact)
{
    const struct cursor bytes = cursor_string(fact);
    GString *text = g_string_new("");
    for (const uint8_t *at = bytes.at; at < bytes.end; at++) {
        if (bytes.end - at >= 6 && at[0] == 0xed && at[1] >> 4 == 0xa && at[3] == 0xed &&
            at[4] >> 4 == 0xb) {
            g_string_append_unichar(text, 0x10000 + ((at[1] & 0xfU) << 16 | (at[2] & 0x3fU) << 10 |
                                                     (at[4] & 0xfU) << 6 | (at[5] & 0x3fU)));
            at += 5;
        } else {
            g_string_append_c(text, (char)*at);
        }
    }
    return g_string_free(text, false);
}

static const struct source_file *file_in_package(struct java_names *names, const char *class_path,
                                                 const char *name)
{
    const char *slash = strrchr(class_path, '/');
    g_autofree char *path =
        g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - class_path) : 0, class_path, name);
    struct source_file *file = g_hash_table_lookup(names->files, path);
    if (!file) {
        char *kept = keep_text(names, path);
        slash = strrchr(kept, '/');
        file = g_new(struct source_file, 1);
        *file = (struct source_file){kept, slash ? slash + 1 : kept, NULL};
        g_hash_table_insert(names->files, kept, file);
    }
    return file;
}

/* A signature is "Lpackage/Class;". A hidden class's has a dot and an address before the ";". */
static struct java_class *read_class(struct java_names *names, struct cursor *fact)
{
    g_autofree char *signature = take_text(fact);
    g_autofree char *file = take_text(fact);
    const char *start = signature + (*signature == 'L');
    const size_t length = strcspn(start, ".;");
    struct java_class *class = g_new(struct java_class, 1);
    class->name = g_string_chunk_insert_len(names->texts, start, (gssize)length);
    class->file = *file ? file_in_package(names, class->name, file) : NULL;
    g_strdelimit(class->name, "/", '.');
    const bool is_hidden = start[length] == '.';
    class->is_glue = g_str_has_prefix(class->name, "java.lang.invoke.")
                         ? is_hidden || g_str_has_suffix(class->name, "$Holder")
                         : is_hidden && strstr(class->name, "$$Lambda");
    return class;
}

/* Reads one such as "[Ljava/lang/String;". A hidden class's name ends before its address. */
static void append_type(GString *text, const char **descriptor)
{
    static const char letters[] = "BCDFIJSZ", *const types[] = {"byte",  "char",   "double",
                                                                "float", "int",    "long",
                                                                "short", "boolean"};
    size_t dimensions = strspn(*descriptor, "[");
    const char *at = *descriptor + dimensions;
    if (*at && strchr(letters, *at)) {
        g_string_append(text, types[strchr(letters, *at) - letters]);
    } else if (*at) {
        while (*++at && *at != ';' && *at != '.')
            g_string_append_c(text, *at == '/' ? '.' : *at);
        at += strcspn(at, ";");
    }
    while (dimensions--)
        g_string_append(text, "[]");
    *descriptor = at + (*at != 0);
}

/* From a descriptor such as "(I[Ljava/lang/String;)V". */
static char *parameters_of(const char *descriptor)
{
    GString *text = g_string_new(NULL);
    for (const char *at = descriptor + (*descriptor == '('); *at && *at != ')';) {
        g_string_append(text, text->len ? ", " : "");
        append_type(text, &at);
    }
    return g_string_free(text->len ? text : g_string_assign(text, "no parameters"), false);
}

/* Copies the texts. One without parameters is from an old experiment, and joins the first overload.
 */
static const struct java_function *function_like(struct java_names *names,
                                                 struct java_function wanted)
{
    g_autofree char *key = g_strdup_printf("%p %s", (const void *)wanted.file, wanted.name);
    struct java_function *function = g_hash_table_lookup(names->functions, key);
    if (function && !function->parameters)
        function->parameters = keep_text(names, wanted.parameters);
    if (function && wanted.parameters && strcmp(wanted.parameters, function->parameters) != 0) {
        g_autofree char *shared_key = key;
        key = g_strconcat(shared_key, " ", wanted.parameters, NULL);
        function = g_hash_table_lookup(names->functions, key);
    }
    if (function)
        return function;
    wanted.name = keep_text(names, wanted.name);
    wanted.parameters = keep_text(names, wanted.parameters);
    wanted.object = wanted.object ? wanted.object : names->object;
    function = g_memdup2(&wanted, sizeof wanted);
    g_hash_table_insert(names->functions, g_steal_pointer(&key), function);
    return function;
}

static struct java_method *read_method(struct java_names *names, GHashTable *classes,
                                       struct cursor *fact)
{
    const struct java_class *class =
        g_hash_table_lookup(classes, GSIZE_TO_POINTER(cursor_varint(fact)));
    g_autofree char *name = take_text(fact);
    if (!class || fact->failed)
        return NULL;
    char *descriptor = strchr(name, '.');
    if (descriptor)
        *descriptor++ = 0;
    g_autofree char *whole_name = g_strjoin(".", class->name, name, NULL);
    g_autofree char *parameters = descriptor ? parameters_of(descriptor) : NULL;
    const struct java_function wanted = {whole_name, parameters, .file = class->file,
                                         .is_glue = class->is_glue,
                                         .hint = java_hint_of(whole_name)};
    const struct java_method method = {function_like(names, wanted), *fact};
    return g_memdup2(&method, sizeof method);
}

static struct java_method *read_stub(struct java_names *names, struct cursor *fact)
{
    g_autofree char *name = take_text(fact);
    const struct java_method stub = {
        .function = function_like(names, (struct java_function){.name = name})};
    return g_memdup2(&stub, sizeof stub);
}

static struct load_object *add_object(struct catalog *catalog, const struct image *first,
                                      const struct file_identity *identity, const char *key)
{
    struct load_object *object =
        load_object_new(first->process->experiment->path, first->stream, identity);
    g_free(object->key);
    object->key = g_strdup(key);
    object->path_map = catalog->path_map;
    object->has_opened = true;
    object->source_folders = g_ptr_array_new_with_free_func(g_free);
    object->index = catalog->objects->len;
    g_ptr_array_add(catalog->objects, object);
    return object;
}

/* It takes the allocator's place in a stack, so it is not the user's code. */
static struct java_method *read_type(struct java_names *names, const struct image *image,
                                     struct cursor *fact)
{
    if (!names->heap_object) {
        names->heap_object = add_object(names->catalog, image, &names->heap_identity, "java-heap");
        names->heap_object->is_runtime = true;
    }
    g_autofree char *signature = take_text(fact);
    g_autoptr(GString) name = g_string_new("new ");
    append_type(name, &(const char *){signature});
    const struct java_method type = {
        .function = function_like(
            names, (struct java_function){.name = name->str, .object = names->heap_object})};
    return g_memdup2(&type, sizeof type);
}

/* A class file names no folder, so these are where javac, Maven and Gradle usually have it. */
static void add_source_folders(GPtrArray *folders, const char *place, int ancestors)
{
    static const char *const usual[] = {"", "src", "src/main/java", "src/test/java"};
    g_autofree char *path = g_strdup(place);
    for (int level = 0; level <= ancestors; level++) {
        for (size_t i = level ? 1 : 0; i < G_N_ELEMENTS(usual); i++) {
            g_autofree char *folder = g_build_filename(path, usual[i], NULL);
            if (g_file_test(folder, G_FILE_TEST_IS_DIR) &&
                !g_ptr_array_find_with_equal_func(folders, folder, g_str_equal, NULL))
                g_ptr_array_add(folders, g_steal_pointer(&folder));
        }
        g_autofree char *child = path;
        path = g_path_get_dirname(child);
    }
}

static void read_paths(struct java_names *names, struct cursor *fact)
{
    g_autofree char *working = take_text(fact);
    g_autofree char *class_path = take_text(fact);
    if (!g_path_is_absolute(working))
        return;
    g_auto(GStrv) entries = g_strsplit(class_path, ":", -1);
    for (char **entry = entries; *entry; entry++) {
        g_autofree char *place = g_canonicalize_filename(*entry, working);
        add_source_folders(names->object->source_folders, place, ANCESTORS_SEARCHED);
    }
    add_source_folders(names->object->source_folders, working, 0);
}

static void read_facts(struct java_names *names, const struct image *image, GHashTable *methods)
{
    const GPtrArray *facts = image->stream->language_facts[LANGUAGE_JAVA];
    g_autoptr(GHashTable) classes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < facts->len; i++) {
        struct cursor fact = cursor_of(facts->pdata[i]);
        const uint64_t kind = cursor_varint(&fact);
        void *number = kind < JAVA_FACT_PATHS || kind == JAVA_FACT_TYPE
                           ? GSIZE_TO_POINTER(cursor_varint(&fact))
                           : NULL;
        if (kind == JAVA_FACT_PATHS)
            read_paths(names, &fact);
        else if (number && kind == JAVA_FACT_CLASS)
            g_hash_table_insert(classes, number, read_class(names, &fact));
        else if (number && kind == JAVA_FACT_TYPE)
            g_hash_table_insert(methods, number, read_type(names, image, &fact));
        else if (number)
            g_hash_table_insert(methods, number,
                                kind == JAVA_FACT_STUB ? read_stub(names, &fact)
                                                       : read_method(names, classes, &fact));
    }
}

static struct java_names *new_names(struct catalog *catalog, const struct image *first)
{
    struct java_names *names = g_new(struct java_names, 1);
    *names = (struct java_names){
        .catalog = catalog,
        .identity = {.kind = MAPPING_FILE, .path = "[Java]", .build_id = ""},
        .heap_identity = {.kind = MAPPING_FILE, .path = "[Java heap]", .build_id = ""},
        .texts = g_string_chunk_new(4096),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .methods = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref)};
    names->object = add_object(catalog, first, &names->identity, "java");
    return names;
}

static char *without_packages(const char *parameters)
{
    GString *text = g_string_new(NULL);
    size_t start = 0;
    for (const char *at = parameters; *at; at++) {
        *at == '.' ? g_string_truncate(text, start) : g_string_append_c(text, *at);
        start = *at == ' ' ? text->len : start;
    }
    return g_string_free(text, false);
}

/* Packages stay only where two overloads differ in nothing else. */
static void shorten_parameters(struct java_names *names)
{
    g_autoptr(GHashTable) sole = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter all;
    g_hash_table_iter_init(&all, names->functions);
    for (struct java_function *function; g_hash_table_iter_next(&all, NULL, (void **)&function);) {
        if (!function->parameters)
            continue;
        g_autofree char *brief = without_packages(function->parameters);
        char *key =
            g_strdup_printf("%p %s %s", (const void *)function->file, function->name, brief);
        g_hash_table_insert(sole, key, g_hash_table_contains(sole, key) ? NULL : function);
    }
    g_hash_table_iter_init(&all, sole);
    for (struct java_function *function; g_hash_table_iter_next(&all, NULL, (void **)&function);) {
        if (!function)
            continue;
        g_autofree char *brief = without_packages(function->parameters);
        function->parameters = keep_text(names, brief);
    }
}

void *java_names_read(struct catalog *catalog)
{
    struct java_names *names = NULL;
    for (guint i = 0; i < catalog->images->len; i++) {
        struct image *image = catalog->images->pdata[i];
        if (!image->stream->language_facts[LANGUAGE_JAVA])
            continue;
        names = names ? names : new_names(catalog, image);
        GHashTable *methods = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_insert(names->methods, image, methods);
        read_facts(names, image, methods);
    }
    if (names)
        shorten_parameters(names);
    return names;
}

void java_names_free(void *state)
{
    struct java_names *names = state;
    g_hash_table_unref(names->methods);
    g_hash_table_unref(names->functions);
    g_hash_table_unref(names->files);
    g_string_chunk_free(names->texts);
    g_free(names);
}

const struct java_method *java_method_numbered(const struct image *image, uint32_t number)
{
    const struct java_names *names = catalog_state_of(image->process->catalog, &java_feature);
    return g_hash_table_lookup(g_hash_table_lookup(names->methods, image),
                               GUINT_TO_POINTER(number));
}

bool java_was_only_watched(const struct image *image)
{
    const GPtrArray *facts = image->stream->language_facts[LANGUAGE_JAVA];
    struct cursor first = facts->len ? cursor_of(facts->pdata[0]) : (struct cursor){0};
    return cursor_varint(&first) == JAVA_FACT_WATCHED;
}

/* The rows need not be in order. */
uint32_t java_method_line(const struct java_method *method, uint32_t position)
{
    struct cursor rows = method->lines;
    uint64_t start = 0, line = 0, best_start = 0, best_line = 0;
    while (cursor_left(&rows)) {
        start += cursor_difference(&rows);
        line += cursor_difference(&rows);
        if (!rows.failed && start < position && start >= best_start) {
            best_start = start;
            best_line = line;
        }
    }
    return best_line <= UINT16_MAX ? (uint32_t)best_line : 0;
}
