/* pprof's profile.proto, compressed with gzip: a sample for each stack, with every metric. */
#include "analyzer/exports/description.h"
#include "analyzer/exports/export.h"

/* The numbers of each message's fields. */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION };
enum { PROFILE_FUNCTION = 5, PROFILE_STRING, PROFILE_DURATION = 10 };
enum { PROFILE_COMMENT = 13, PROFILE_DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_PATH = 5, MAPPING_BUILD_ID };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE, FUNCTION_START_LINE };

enum { WIRE_VARINT = 0, WIRE_BYTES = 2, WIRE_BITS = 3, GZIP_LEVEL = 3 };

struct writer {
    const struct view *view;
    GString *profile, *message, *part; /* each is built up, and then put into the one before */
    struct string_table strings;
    GHashTable *functions; /* each function's number << 32 | a file's, with its ID */
};

static void put_number(GString *out, uint64_t value)
{
    uint8_t bytes[MAX_VARINT_SIZE];
    g_string_append_len(out, (const char *)bytes, put_varint(bytes, value) - bytes);
}

static void put_field(GString *out, unsigned field, uint64_t value)
{
    put_number(out, field << WIRE_BITS | WIRE_VARINT);
    put_number(out, value);
}

/* Leaves `content` empty. */
static void put_nested(GString *out, unsigned field, GString *content)
{
    put_number(out, field << WIRE_BITS | WIRE_BYTES);
    put_number(out, content->len);
    g_string_append_len(out, content->str, (gssize)content->len);
    g_string_truncate(content, 0);
}

static void put_text(struct writer *writer, GString *out, unsigned field, const char *text)
{
    put_field(out, field, string_number(&writer->strings, text));
}

static void put_sample_types(struct writer *writer, const GArray *metrics)
{
    for (guint i = 0; i < metrics->len; i++) {
        const struct metric *metric = summed_metric_at(metrics, i)->metric;
        put_text(writer, writer->message, TYPE_NAME, metric->name);
        put_text(writer, writer->message, TYPE_UNIT,
                 metric->kind == METRIC_TIME ? "nanoseconds"
                 : metric->is_in_bytes       ? "bytes"
                                             : "count");
        put_nested(writer->profile, PROFILE_SAMPLE_TYPE, writer->message);
    }
    put_text(writer, writer->profile, PROFILE_DEFAULT_TYPE,
             summed_metric_at(metrics, 0)->metric->name);
}

/* A location's ID is one more than the index of its site's first frame. */
static void put_samples(struct writer *writer, const struct tree *tree, const GArray *metrics)
{
    for (uint32_t leaf = 0; leaf < tree->count; leaf++) {
        const uint64_t *weights = tree_weights(tree, leaf);
        if (are_all_zero(weights, tree->width))
            continue;
        for (uint32_t node = leaf; node != TREE_ROOT; node = tree_node(tree, node).parent) {
            const struct frames_of_site frames = writer->view->of_site[tree_node(tree, node).site];
            if (frames.count)
                put_number(writer->part, frames.first + 1);
        }
        if (!writer->part->len)
            put_number(writer->part, SITE_TOTAL + 1);
        put_nested(writer->message, SAMPLE_LOCATIONS, writer->part);
        for (guint i = 0; i < metrics->len; i++)
            put_number(writer->part, metric_amount(summed_metric_at(metrics, i)->metric, weights));
        put_nested(writer->message, SAMPLE_VALUES, writer->part);
        put_nested(writer->profile, PROFILE_SAMPLE, writer->message);
    }
}

/* A line's file is its function's, so a function has an entry for each file that it has code in. */
static uint32_t function_id(struct writer *writer, const struct frame *frame)
{
    const struct function *function = frame->function;
    const struct source_file *file =
        frame->place.file ? frame->place.file : function->declared.file;
    const uint32_t path = string_number(&writer->strings, file ? file->path : "");
    void *key = GSIZE_TO_POINTER((uint64_t)function->number << 32 | path);
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->functions, key));
    if (id)
        return id;
    id = g_hash_table_size(writer->functions) + 1;
    g_hash_table_insert(writer->functions, key, GUINT_TO_POINTER(id));
    g_autoptr(GString) entry = g_string_new(NULL);
    put_field(entry, FUNCTION_ID, id);
    put_text(writer, entry, FUNCTION_NAME, function->export_name);
    /* pprof takes a name that equals its symbol for mangled, and cuts out what is in brackets. */
    const char *symbol = function->symbol ? function->symbol->name : NULL;
    if (symbol && strcmp(symbol, function->name) != 0)
        put_text(writer, entry, FUNCTION_SYMBOL, symbol);
    put_field(entry, FUNCTION_FILE, path);
    put_field(entry, FUNCTION_START_LINE,
              file == function->declared.file ? function->declared.line : 0);
    put_nested(writer->profile, PROFILE_FUNCTION, entry);
    return id;
}

static void put_location(struct writer *writer, struct frames_of_site frames)
{
    const struct site *site = view_frame(writer->view, frames.first)->site;
    put_field(writer->message, LOCATION_ID, frames.first + 1);
    if (site->object)
        put_field(writer->message, LOCATION_MAPPING, site->object->index + 1);
    if (site_has_public_address(site))
        put_field(writer->message, LOCATION_ADDRESS, site->address);
    for (uint32_t i = frames.count; i--;) {
        const struct frame *frame = view_frame(writer->view, frames.first + i);
        put_field(writer->part, LINE_FUNCTION, function_id(writer, frame));
        put_field(writer->part, LINE_NUMBER, frame->place.line);
        put_nested(writer->message, LOCATION_LINE, writer->part);
    }
    put_nested(writer->profile, PROFILE_LOCATION, writer->message);
}

/* A mapping of all memory tells pprof that the addresses are the file's own. The flags keep it from
 * looking up names again. */
static void put_mapping(struct writer *writer, const struct load_object *object)
{
    put_field(writer->message, MAPPING_ID, object->index + 1);
    put_field(writer->message, MAPPING_LIMIT, UINT64_MAX);
    put_text(writer, writer->message, MAPPING_PATH, object->identity->path);
    put_text(writer, writer->message, MAPPING_BUILD_ID, object->identity->build_id);
    for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINE_FRAMES; flag++)
        put_field(writer->message, flag, true);
    put_nested(writer->profile, PROFILE_MAPPING, writer->message);
}

static void put_code(struct writer *writer, const struct profile *profile)
{
    const GPtrArray *objects = profile->catalog->objects;
    for (guint i = 0; i < objects->len; i++)
        put_mapping(writer, objects->pdata[i]);
    for (guint site = 0; site < profile->sites.all->len; site++)
        if (writer->view->of_site[site].count)
            put_location(writer, writer->view->of_site[site]);
}

static uint64_t longest_run(const struct catalog *catalog)
{
    uint64_t elapsed = 0;
    for (guint i = 0; i < catalog->processes->len; i++) {
        const struct run *run = ((const struct process *)catalog->processes->pdata[i])->run;
        elapsed = MAX(elapsed, run->has_summary ? run->summary.elapsed : 0);
    }
    return elapsed;
}

bool export_pprof(const struct analysis *analysis, FILE *out, GError **error)
{
    (void)error;
    const struct profile *profile = analysis_profile(analysis);
    g_autoptr(GString) whole = g_string_new(NULL);
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GString) part = g_string_new(NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    struct writer writer = {analysis_view(analysis, true), whole,    message, part,
                            string_table_make(),           functions};
    string_number(&writer.strings, ""); /* must be the first */

    g_autoptr(GArray) metrics = describe_metrics(analysis);
    put_sample_types(&writer, metrics);
    put_samples(&writer, profile->tree, metrics);
    put_code(&writer, profile);
    put_field(whole, PROFILE_DURATION, longest_run(analysis->catalog));

    g_autoptr(GPtrArray) comments = describe_warnings(analysis);
    g_ptr_array_insert(comments, 0, describe_command(analysis));
    for (guint i = 0; i < comments->len; i++)
        put_text(&writer, whole, PROFILE_COMMENT, comments->pdata[i]);
    for (guint i = 0; i < writer.strings.texts->len; i++)
        put_nested(whole, PROFILE_STRING, g_string_assign(message, writer.strings.texts->pdata[i]));
    string_table_clear(&writer.strings);
    g_autoptr(GBytes) packed = gzip_of(whole->str, whole->len, GZIP_LEVEL);
    fwrite(g_bytes_get_data(packed, NULL), 1, g_bytes_get_size(packed), out);
    return true;
}
