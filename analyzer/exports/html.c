/* One web page that holds the profile and the code to explore it. See docs/guide/page.md.
 *
 * The profile goes into the page as base 64, so no name can be taken for markup. Under that is
 * gzip, and under that a line of JSON and the arrays that it lists; page/profile.js reads them. */

#include "analyzer/exports/description.h"
#include "analyzer/exports/export.h"
#include "analyzer/exports/html_assets.h"
#include "analyzer/exports/html_facts.h"
#include "analyzer/exports/html_marks.h"
#include "analyzer/exports/html_sources.h"
#include "analyzer/exports/html_stacks.h"
#include "analyzer/exports/html_timeline.h"
#include "common/host/text.h"

enum { COMPRESSION_LEVEL = 6, SHA256_BYTES = 32 };

struct payload {
    json_t *head, *layout;
    GString *arrays;
};

static void set(struct payload *payload, const char *key, json_t *value)
{
    json_object_set_new(payload->head, key, value);
}

/* Adds one member of each element of `source` as an array of unsigned integers. */
static void add_members(struct payload *payload, const char *name, GArray *source, size_t offset,
                        size_t size)
{
    const size_t stride = g_array_get_element_size(source), start = payload->arrays->len;
    json_array_append_new(payload->layout,
                          json_pack("[s, i, I]", name, (int)size, (json_int_t)source->len));
    char *bytes = g_string_set_size(payload->arrays, start + size * source->len)->str + start;
    for (size_t i = 0; i < source->len; i++)
        memcpy(bytes + i * size, source->data + i * stride + offset, size);
}

static void add_numbers(struct payload *payload, const char *name, GArray *numbers)
{
    add_members(payload, name, numbers, 0, sizeof(uint32_t));
}

/* The function after the view's last stands for pruned frames. */
static json_t *list_functions(const struct view *view)
{
    json_t *list = json_array();
    for (guint i = 0; i < view->functions->len; i++) {
        const struct function *function = view->functions->pdata[i];
        json_array_append_new(
            list,
            json_pack("{s:o, s:o, s:o, s:I, s:b, s:o}", "name", printable_json(function->name),
                      "label", printable_json(function->label), "object",
                      printable_json(function->object ? function->object->name : NULL), "line",
                      (json_int_t)function->declared.line, "isOwn", function->origin == ORIGIN_OWN,
                      "brief", printable_json(function->brief_name)));
    }
    json_array_append_new(list, json_pack("{s:s, s:s, s:n, s:i, s:b, s:s}", "name", "<Pruned>",
                                          "label", "<Pruned>", "object", "line", 0, "isOwn", false,
                                          "brief", "<Pruned>"));
    return list;
}

static void add_metrics(struct payload *payload, const struct analysis *analysis,
                        const GPtrArray *places)
{
    json_t *metrics = json_array(), *ratios = json_array(), *sides = json_array(),
           *repeats = json_array(), *have_wall = json_array();
    for (guint i = 0; i < analysis->metrics->len; i++) {
        const struct metric *metric = &g_array_index(analysis->metrics, struct metric, i);
        if (metric->kind == METRIC_RATIO)
            json_array_append_new(
                ratios, json_pack("{s:o, s:I, s:I, s:f}", "name", printable_json(metric->name),
                                  "columns", (json_int_t)metric->columns, "divisor",
                                  (json_int_t)1 << metric->divisor, "factor", metric->factor));
        else
            json_array_append_new(metrics, json_pack("{s:o, s:I, s:b, s:b, s:o}", "name",
                                                     printable_json(metric->name), "columns",
                                                     (json_int_t)metric->columns, "isTime",
                                                     metric->kind == METRIC_TIME, "isDefault",
                                                     metric == analysis->order.metric, "marks",
                                                     page_marks(analysis, metric, places)));
    }
    const struct catalog *catalog = analysis->catalog;
    const uint32_t wall = catalog->column_of[MEANS_WALL];
    for (uint32_t side = 0; side < catalog->sides.count; side++) {
        json_array_append_new(
            have_wall, json_boolean(wall && catalog_recorded_columns(catalog, side) >> wall & 1));
        g_autofree char *name = catalog_side_name(catalog, side);
        json_array_append_new(sides, printable_json(name));
        json_array_append_new(repeats, json_integer(side_runs(&catalog->sides, side)));
    }
    set(payload, "metrics", metrics);
    set(payload, "isMetricChosen", json_boolean(analysis->has_sort));
    set(payload, "ratios", ratios);
    set(payload, "sideHasWall", have_wall);
    set(payload, "sides", sides);
    set(payload, "repeats", repeats);
}

static void add_stacks(struct payload *payload, const struct page_stacks *stacks,
                       const struct page_code *code, const struct analysis *analysis)
{
    const struct view *view = analysis_view(analysis, true);
    g_autoptr(GArray) instructions = g_array_new(false, true, sizeof(uint32_t));
    g_autoptr(GArray) functions = g_array_new(false, true, sizeof(uint32_t));
    g_autoptr(GArray) files = g_array_new(false, true, sizeof(uint32_t));
    g_autoptr(GArray) lines = g_array_new(false, true, sizeof(uint32_t));
    for (guint i = 0; i < stacks->places->first_frames->len; i++) {
        const struct frame *frame = stacks->places->first_frames->pdata[i];
        g_array_append_val(functions, frame->function->number);
        g_array_append_val(lines, frame->place.line);
        g_array_append_val(instructions, (uint32_t){page_code_instruction(code, frame)});
    }
    set(payload, "functions", list_functions(view));
    g_autoptr(page_sources) sources = page_sources_new(stacks->places, &analysis->order, files);
    set(payload, "code",
        page_code_describe(code, view->mode == VIEW_MACHINE ? NAMES_LONG : analysis->names,
                           sources));
    set(payload, "files", page_sources_describe(sources, &analysis->disclosure));
    set(payload, "prunedBelow", json_integer((json_int_t)stacks->pruned_below));
    g_array_append_val(functions, view->functions->len);
    g_array_append_val(files, (uint32_t){NO_FILE});
    g_array_append_val(instructions, (uint32_t){NO_INSTRUCTION});
    g_array_append_val(lines, (uint32_t){0});
    add_numbers(payload, "placeFunction", functions);
    add_numbers(payload, "placeFile", files);
    add_numbers(payload, "placeLine", lines);
    add_numbers(payload, "placeInstruction", instructions);
    add_numbers(payload, "nodeClimb", stacks->climbs);
    add_numbers(payload, "nodePlace", stacks->node_places);
}

static void add_timeline(struct payload *payload, const struct page_timeline *timeline)
{
#define ADD(name, member)                                                         \
    add_members(payload, name, timeline->tallies, offsetof(struct tally, member), \
                sizeof((struct tally){0}.member))
    ADD("tallyNode", node);
    ADD("tallyLane", lane);
    ADD("tallyBin", bin);
    ADD("tallyLength", length);
    ADD("tallyIsPerBin", is_per_bin);
    ADD("tallySide", side);
    ADD("tallyColumns", columns);
    ADD("tallyState", state);
    ADD("tallySamples", samples);
    ADD("tallyAmount", amount);
#undef ADD
    set(payload, "binSeconds", json_real((double)timeline->bin_nanoseconds / 1e9));
    set(payload, "binCount", json_integer(timeline->bin_count));
}

static GString *gather(const struct analysis *analysis)
{
    struct page_timeline *timeline = analysis_gather(analysis, &page_timeline_gatherer);
    const struct profile *profile = analysis_profile(analysis);
    const struct view *view = analysis_view(analysis, true);
    g_autoptr(page_code) code = page_code_new(profile, view, analysis->disclosure.allows_sources);
    __attribute__((cleanup(page_stacks_clear))) struct page_stacks stacks;
    page_stacks_init(&stacks, profile, view, code);

    g_autoptr(json_t) head = json_object();
    struct payload payload = {head, json_array(), g_string_new(NULL)};
    set(&payload, "layout", payload.layout);
    set(&payload, "lanes", page_timeline_finish(timeline, analysis, stacks.node_of));
    add_timeline(&payload, timeline);
    page_timeline_gatherer.discard(timeline);
    add_stacks(&payload, &stacks, code, analysis);
    add_metrics(&payload, analysis, stacks.places->first_frames);
    set(&payload, "overview", overview_lines(analysis));
    /* From here on, the samples may be read again. */
    set(&payload, "summary", page_summary(analysis));
    FOR_FEATURES_WITH(add_to_page, feature) {
        feature->add_to_page(analysis, head);
    }
    g_autofree char *line = json_dumps(head, JSON_COMPACT);
    return g_string_prepend(g_string_prepend_c(payload.arrays, '\n'), line);
}

/* By which the Content-Security-Policy allows this text and no other. */
static char *digest_of(const char *text)
{
    guint8 digest[SHA256_BYTES];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

bool export_html(const struct analysis *analysis, FILE *out, GError **error)
{
    (void)error;
    g_autoptr(GString) bytes = gather(analysis);
    g_autoptr(GBytes) packed = gzip_of(bytes->str, bytes->len, COMPRESSION_LEVEL);
    g_autofree char *profile =
        g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    g_autofree char *style_digest = digest_of(page_style), *script_digest = digest_of(page_script);
    g_autoptr(GString) page = g_string_new(page_markup);
    g_string_replace(page, "@STYLE_DIGEST@", style_digest, 1);
    g_string_replace(page, "@SCRIPT_DIGEST@", script_digest, 1);
    g_string_replace(page, "@STYLE@", page_style, 1);
    g_string_replace(page, "@SCRIPT@", page_script, 1);
    g_string_replace(page, "@PROFILE@", profile, 1);
    fputs(page->str, out);
    return true;
}
