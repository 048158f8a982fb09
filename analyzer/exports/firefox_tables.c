#include "analyzer/exports/firefox_tables.h"

#include "analyzer/exports/description.h"

enum { RESOURCE_LIBRARY = 1, MARKER_INTERVAL = 1, NO_INDEX = -1 };

/* The format keeps a table as an array for each column. */
struct columns {
    json_t *object;
    GPtrArray *arrays;
    GHashTable *rows; /* from whatever a row stands for, to its index */
};

enum { SAMPLES, MARKERS, STACKS, FRAMES, FUNCTIONS, RESOURCES, SYMBOLS, TABLES };

static const struct {
    const char *name, *columns;
} layouts[TABLES] = {
    {"samples", "stack time weight threadCPUDelta"},
    {"markers", "name startTime endTime phase category data"},
    {"stackTable", "frame prefix category subcategory"},
    {"frameTable", "func address inlineDepth line category subcategory column nativeSymbol "
                   "innerWindowID implementation"},
    {"funcTable", "name resource fileName lineNumber columnNumber isJS relevantForJS"},
    {"resourceTable", "lib name type host"},
    {"nativeSymbols", "libIndex address name functionSize"},
};

struct firefox_tables {
    const struct timeline *loaded;
    struct columns of[TABLES];
    json_t *strings;
    struct string_table string_numbers;
};

struct firefox_tables *firefox_tables_new(const struct timeline *loaded, json_t *thread)
{
    struct firefox_tables *tables = g_new(struct firefox_tables, 1);
    *tables = (struct firefox_tables){
        .loaded = loaded, .strings = json_array(), .string_numbers = string_table_make()};
    json_object_set_new(thread, "stringArray", tables->strings);
    for (int i = 0; i < TABLES; i++) {
        struct columns *table = &tables->of[i];
        *table = (struct columns){json_pack("{si}", "length", 0), g_ptr_array_new(),
                                  g_hash_table_new(NULL, NULL)};
        g_auto(GStrv) names = g_strsplit(layouts[i].columns, " ", 0);
        for (char **name = names; *name; name++) {
            json_t *array = json_array();
            g_ptr_array_add(table->arrays, array);
            json_object_set_new(table->object, *name, array);
        }
        json_object_set_new(thread, layouts[i].name, table->object);
    }
    return tables;
}

void firefox_tables_free(struct firefox_tables *tables)
{
    for (int i = 0; i < TABLES; i++) {
        g_ptr_array_unref(tables->of[i].arrays);
        g_hash_table_unref(tables->of[i].rows);
    }
    string_table_clear(&tables->string_numbers);
    g_free(tables);
}

/* Takes over a value for each column, and returns the row's index. `subject` may be NULL. */
static json_int_t add_row(struct columns *table, const void *subject, json_t *const values[])
{
    const size_t index = json_array_size(table->arrays->pdata[0]);
    for (guint i = 0; i < table->arrays->len; i++)
        json_array_append_new(table->arrays->pdata[i], values[i]);
    json_integer_set(json_object_get(table->object, "length"), (json_int_t)index + 1);
    if (subject)
        g_hash_table_insert(table->rows, (void *)subject, GSIZE_TO_POINTER(index + 1));
    return (json_int_t)index;
}

/* NO_INDEX if it is not there. */
static json_int_t find_row(const struct columns *table, const void *subject)
{
    return (json_int_t)GPOINTER_TO_SIZE(g_hash_table_lookup(table->rows, subject)) - 1;
}

static json_t *string_index(struct firefox_tables *tables, const char *text)
{
    const uint32_t number = string_number(&tables->string_numbers, text);
    if (number == json_array_size(tables->strings))
        json_array_append_new(tables->strings,
                              json_string(tables->string_numbers.texts->pdata[number]));
    return json_integer(number);
}

static json_t *line_or_null(uint32_t line)
{
    return line ? json_integer(line) : json_null();
}

static json_int_t resource_index(struct firefox_tables *tables, const struct load_object *object)
{
    const json_int_t known = find_row(&tables->of[RESOURCES], object);
    if (known != NO_INDEX || !object)
        return known;
    return add_row(&tables->of[RESOURCES], object,
                   (json_t *[]){json_integer(object->index), string_index(tables, object->name),
                                json_integer(RESOURCE_LIBRARY), json_null()});
}

static const struct source_file *file_of(const struct frame *frame)
{
    return frame->function->declared.file ? frame->function->declared.file : frame->place.file;
}

static json_int_t function_index(struct firefox_tables *tables, const struct frame *frame)
{
    const struct function *function = frame->function;
    const json_int_t known = find_row(&tables->of[FUNCTIONS], function);
    if (known != NO_INDEX)
        return known;
    json_t *name = string_index(tables, function->export_name);
    json_t *resource = json_integer(resource_index(tables, function->object));
    json_t *file = file_of(frame) ? string_index(tables, file_of(frame)->path) : json_null();
    return add_row(&tables->of[FUNCTIONS], function,
                   (json_t *[]){name, resource, file, line_or_null(function->declared.line),
                                json_null(), json_false(), json_false()});
}

static enum firefox_category category_of(const struct frame *frame)
{
    const struct load_object *object = frame->function->object;
    return !object                       ? CATEGORY_OTHER
           : strstr(object->name, ".so") ? CATEGORY_LIBRARY
                                         : CATEGORY_PROGRAM;
}

static json_int_t frame_index(struct firefox_tables *tables, uint32_t number)
{
    const struct view *view = tables->loaded->view;
    const struct frame *frame = view_frame(view, number);
    const json_int_t known = find_row(&tables->of[FRAMES], frame);
    if (known != NO_INDEX)
        return known;
    const struct site *site = frame->site;
    /* A line is taken to be in its function's one file. */
    const bool has_line = frame->function->declared.file && frame->place.file == file_of(frame);
    return add_row(
        &tables->of[FRAMES], frame,
        (json_t *[]){
            json_integer(function_index(tables, frame)),
            json_integer(site_has_public_address(site) ? (json_int_t)site->address : NO_INDEX),
            json_integer(site->show ? 0 : number - view->of_site[site->number].first),
            line_or_null(has_line ? frame->place.line : 0), json_integer(category_of(frame)),
            json_integer(0), json_null(), json_null(), json_integer(0), json_null()});
}

/* Adds the ancestors that are missing, outermost first. <Total> is on no stack but its own. */
static json_int_t stack_index(struct firefox_tables *tables, uint32_t stack)
{
    const struct tree *stacks = tables->loaded->stacks;
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(uint32_t));
    json_int_t index;
    while ((index = find_row(&tables->of[STACKS], GUINT_TO_POINTER(stack + 1))) == NO_INDEX) {
        g_array_append_val(missing, stack);
        if ((stack = tree_node(stacks, stack).parent) == TREE_ROOT)
            break;
    }
    for (guint i = missing->len; i--;) {
        stack = g_array_index(missing, uint32_t, i);
        const uint32_t frame = tree_node(stacks, stack).site;
        index =
            add_row(&tables->of[STACKS], GUINT_TO_POINTER(stack + 1),
                    (json_t *[]){json_integer(frame_index(tables, frame)),
                                 index == NO_INDEX ? json_null() : json_integer(index),
                                 json_integer(category_of(view_frame(tables->loaded->view, frame))),
                                 json_integer(0)});
    }
    return index;
}

void firefox_add_sample(struct firefox_tables *tables, uint32_t stack, double time, json_t *weight,
                        uint64_t cpu_time)
{
    add_row(&tables->of[SAMPLES], NULL,
            (json_t *[]){json_integer(stack_index(tables, stack)), json_real(time), weight,
                         json_integer((json_int_t)cpu_time)});
}

void firefox_add_interval(struct firefox_tables *tables, const char *name, double start, double end)
{
    add_row(&tables->of[MARKERS], NULL,
            (json_t *[]){string_index(tables, name), json_real(start), json_real(end),
                         json_integer(MARKER_INTERVAL), json_integer(CATEGORY_OTHER), json_null()});
}

void firefox_add_wait(struct firefox_tables *tables, const char *name, uint32_t stack, double start,
                      double end)
{
    const struct frame *leaf =
        view_frame(tables->loaded->view, tree_node(tables->loaded->stacks, stack).site);
    json_t *data = json_pack("{ss so s{sf sI}}", "type", FIREFOX_WAIT_TYPE, "in",
                             printable_json(leaf->function->export_name), "cause", "time", start,
                             "stack", stack_index(tables, stack));
    add_row(&tables->of[MARKERS], NULL,
            (json_t *[]){string_index(tables, name), json_real(start), json_real(end),
                         json_integer(MARKER_INTERVAL), json_integer(CATEGORY_WAIT), data});
}
