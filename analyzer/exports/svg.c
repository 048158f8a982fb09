/* A flame graph of the sort metric, which must not be a ratio, as one picture. See
 * docs/guide/page.md. */
#include "analyzer/exports/description.h"
#include "analyzer/exports/export.h"
#include "analyzer/exports/html_assets.h"
#include "analyzer/exports/html_facts.h"
#include "analyzer/exports/html_marks.h"
#include "analyzer/load/wall.h"
#include "analyzer/metrics/paths.h"
#include "common/host/text.h"

#include <math.h>

/* In pixels. page/picture.js reads those that it needs from the picture, and fits it to the
 * window. A viewer without scripts gets this width. */
enum { PICTURE_WIDTH = 1200, MARGIN = 10, ROW_HEIGHT = 17, BASELINE = 12, PADDING = 3 };
enum { GRAPH_WIDTH = PICTURE_WIDTH - 2 * MARGIN };
#define CHARACTER_WIDTH 7.25
#define NARROWEST_BOX 0.2

enum { MOST_BOXES = 20000, DEEPEST_BOX = 256, SHORTEST_LABEL = 3, CAPTION_CHARACTERS = 160 };

struct box {
    const struct function *function;
    struct path *path;             /* until it is unfolded */
    uint64_t start, before, after; /* `before` is 0 unless experiments are compared */
    uint32_t depth;
    bool is_blocked; /* mostly; only in a picture of wall */
};

struct picture {
    const struct order *order;
    GArray *boxes;           /* level by level */
    GPtrArray *objects;      /* that have been given a colour */
    size_t narrow, deep;     /* the branches left out */
    uint32_t blocked_column; /* COLUMN_SAMPLES unless the metric is wall */
    uint64_t idle;           /* the wall that is left out, of the last side */
    bool is_all_idle;
    uint8_t *marks; /* NULL unless experiments are compared */
};

static uint64_t size_of(const struct box *box)
{
    return box->before + box->after;
}

static const struct box *box_at(const struct picture *picture, guint index)
{
    return &g_array_index(picture->boxes, struct box, index);
}

static double pixels(const struct picture *picture, uint64_t amount)
{
    return GRAPH_WIDTH * (double)amount / (double)MAX(size_of(box_at(picture, 0)), 1);
}

static struct box box_of(const struct picture *picture, struct path *path, uint64_t start,
                         uint32_t depth)
{
    const struct order *order = picture->order;
    const struct sides *sides = order->sides;
    const uint64_t *first = path->values + (size_t)sides->count * sides->width,
                   *last = side_values(sides, first, sides->count - 1);
    return (struct box){path->function,
                        path,
                        start,
                        first == last ? 0
                                      : metric_amount(order->metric, first) / side_runs(sides, 0),
                        metric_amount(order->metric, last) / side_runs(sides, 1),
                        depth,
                        picture->blocked_column &&
                            last[picture->blocked_column] > metric_amount(order->metric, last) / 2};
}

static bool is_special(const struct box *box, enum special_site site)
{
    return box->function->number == site;
}

static int by_name(const void *a, const void *b)
{
    const struct function *x = (*(const struct path *const *)a)->function,
                          *y = (*(const struct path *const *)b)->function;
    const int result = strcmp(x->name, y->name);
    return result ? result : (x->number > y->number) - (x->number < y->number);
}

/* Idle threads would squeeze out the rest, so they are drawn only if there is nothing else. */
static void leave_out_idle(struct picture *picture, GPtrArray *outermost)
{
    struct box *root = &g_array_index(picture->boxes, struct box, 0);
    for (guint i = 0; i < outermost->len; i++) {
        const struct box box = box_of(picture, outermost->pdata[i], 0, 1);
        if (!is_special(&box, SITE_IDLE))
            continue;
        picture->is_all_idle = size_of(&box) == size_of(root);
        if (picture->is_all_idle)
            return;
        root->before -= box.before;
        root->after -= box.after;
        picture->idle = box.after;
        path_free(g_ptr_array_steal_index(outermost, i));
        return;
    }
}

static void lay_out(struct picture *picture, struct paths *paths)
{
    const struct box root = box_of(picture, paths_root(paths), 0, 0);
    g_array_append_val(picture->boxes, root);
    for (guint i = 0; i < picture->boxes->len; i++) {
        const struct box parent = *box_at(picture, i);
        g_autoptr(GPtrArray) children = g_ptr_array_new();
        paths_unfold(paths, parent.path, children);
        path_free(parent.path);
        if (!i && picture->blocked_column)
            leave_out_idle(picture, children);
        g_ptr_array_sort(children, by_name);
        uint64_t start = parent.start;
        for (guint j = 0; j < children->len; j++) {
            const struct box box = box_of(picture, children->pdata[j], start, parent.depth + 1);
            const bool is_wide = pixels(picture, size_of(&box)) >= NARROWEST_BOX;
            start += size_of(&box);
            if (is_wide && box.depth <= DEEPEST_BOX && picture->boxes->len < MOST_BOXES) {
                g_array_append_val(picture->boxes, box);
                continue;
            }
            *(is_wide ? &picture->deep : &picture->narrow) += size_of(&box) > 0;
            path_free(box.path);
        }
    }
}

/* XML has no way to write the two code points that are replaced. */
static GString *writable(const char *text)
{
    g_autofree char *printable = text_printable(text);
    GString *line = g_string_new(printable);
    g_string_replace(line, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(line, "\xef\xbf\xbf", "\\uffff", 0);
    return line;
}

/* The length that the picture's script finds the text to have. */
static glong script_length(const char *text)
{
    g_autoptr(GString) line = writable(text);
    glong length = 0;
    g_free(g_utf8_to_utf16(line->str, -1, NULL, &length, NULL));
    return length;
}

/* At most `most` characters. */
static char *xml_text(const char *text, glong most)
{
    g_autoptr(GString) line = writable(text);
    if (g_utf8_strlen(line->str, -1) > most) {
        if (most < SHORTEST_LABEL)
            return g_strdup("");
        const char *end = g_utf8_offset_to_pointer(line->str, most - 1);
        g_string_append(g_string_truncate(line, (gsize)(end - line->str)), "…");
    }
    return g_markup_escape_text(line->str, -1);
}

/* Whether the function as a whole has changed the same way, by more than noise. */
static bool is_significant(const struct picture *picture, const struct box *box)
{
    return box->after != box->before && picture->marks[box->function->number] &
                                            (box->after > box->before ? HAS_RISEN : HAS_FALLEN);
}

static char *describe(const struct picture *picture, const struct box *box)
{
    const struct function *function = box->function;
    g_autoptr(GString) text = g_string_new(function->name);
    if (function->object)
        g_string_append_printf(text, " in %s", function->object->name);
    g_autofree char *before = describe_amount(picture->order->metric, box->before),
                    *after = describe_amount(picture->order->metric, box->after);
    if (picture->marks)
        g_string_append_printf(
            text, ": %s → %s%s", before, after,
            is_significant(picture, box) ? "; the function's change exceeds noise" : "");
    else
        g_string_append_printf(text, ": %s, %.2f%%", after,
                               100 * pixels(picture, box->after) / GRAPH_WIDTH);
    return xml_text(text->str, G_MAXLONG);
}

static guint rank_of(const struct picture *picture, struct load_object *object)
{
    guint rank = picture->objects->len;
    if (!g_ptr_array_find(picture->objects, object, &rank))
        g_ptr_array_add(picture->objects, object);
    return rank;
}

/* By change; or for wall by state; or else by load object, in the order in which they are first
 * drawn. */
static void print_colour(const struct picture *picture, const struct box *box, FILE *out)
{
    static const unsigned hues[] = {28, 205, 140, 275, 52, 175, 330, 95};
    const struct function *function = box->function;
    const double change =
        ((double)box->after - (double)box->before) / (double)MAX(MAX(box->before, box->after), 1);
    if (picture->marks)
        fprintf(out, "hsl(%d,%.0f%%,76%%)", change > 0 ? 5 : 215,
                is_significant(picture, box) ? 25 + 75 * sqrt(fabs(change))
                                             : 20 * sqrt(fabs(change)));
    else if (picture->blocked_column && box->depth && !picture->is_all_idle)
        fprintf(out, "hsl(%d,70%%,%u%%)",
                box->is_blocked || is_special(box, SITE_UNSEEN) ? 205
                : is_special(box, SITE_QUEUED)                  ? 325
                                                                : 38,
                70 + g_str_hash(function->name) % 8);
    else if (!function->object || picture->blocked_column)
        fputs("hsl(0,0%,78%)", out);
    else
        fprintf(out, "hsl(%u,70%%,%u%%)",
                hues[rank_of(picture, function->object) % G_N_ELEMENTS(hues)],
                68 + g_str_hash(function->name) % 12);
}

static void print_box(const struct picture *picture, const struct box *box, uint32_t root_top,
                      FILE *out)
{
    const double left = MARGIN + pixels(picture, box->start), width = pixels(picture, size_of(box));
    const uint32_t top = root_top + box->depth * ROW_HEIGHT;
    g_autofree char *title = describe(picture, box),
                    *whole = xml_text(box->function->label, G_MAXLONG),
                    *label = xml_text(box->function->label,
                                      (glong)((width - PADDING) / CHARACTER_WIDTH));
    fprintf(out,
            "<g data-label=\"%s\" data-name-length=\"%ld\"><title>%s</title>"
            "<rect x=\"%.3f\" y=\"%u\" width=\"%.3f\" height=\"%d\" fill=\"",
            whole, script_length(box->function->name), title, left, top, width, ROW_HEIGHT - 1);
    print_colour(picture, box, out);
    fprintf(out, "\"/><text x=\"%.1f\" y=\"%u\">%s</text></g>\n", left + PADDING, top + BASELINE,
            label);
}

struct caption {
    const char *classes; /* beyond "caption", each after a space */
    char *text;          /* as XML */
};

static void clear_caption(void *caption)
{
    g_free(((struct caption *)caption)->text);
}

static void add_row(GArray *captions, const char *classes, const char *text, glong most)
{
    g_array_append_val(captions, ((struct caption){classes, xml_text(text, most)}));
}

/* What the analyzer says in sentences is wrapped, since all of it matters. Any other line is cut.
 */
static void add_caption(GArray *captions, const char *label, const char *text)
{
    static const char *const sentences[] = {"Warning", "Hint", "Deadlock", "Width", NULL};
    const bool wraps = text_has_any_prefix(label, sentences);
    g_autofree char *line = g_strconcat(label, ": ", text, NULL);
    const char *rest = line, *kind = wraps ? " wrapped" : "";
    for (; wraps && g_utf8_strlen(rest, -1) > CAPTION_CHARACTERS; kind = " continued") {
        const char *end = g_utf8_offset_to_pointer(rest, CAPTION_CHARACTERS),
                   *space = memrchr(rest, ' ', (size_t)(end - rest));
        end = space ? space + 1 : end;
        g_autofree char *part = g_strndup(rest, (gsize)(end - rest));
        add_row(captions, kind, part, G_MAXLONG);
        rest = end;
    }
    add_row(captions, kind, rest, CAPTION_CHARACTERS);
}

static GArray *captions_of(const struct picture *picture, const struct analysis *analysis)
{
    GArray *captions = g_array_new(false, false, sizeof(struct caption));
    g_array_set_clear_func(captions, clear_caption);
    g_autoptr(json_t) lines = overview_lines(analysis);
    for (size_t i = 0; i < json_array_size(lines); i++)
        add_caption(captions, json_string_value(json_array_get(json_array_get(lines, i), 0)),
                    json_string_value(json_array_get(json_array_get(lines, i), 1)));
    g_autoptr(GString) key = g_string_new(picture->order->metric->name);
    if (picture->marks)
        g_string_append_printf(key,
                               " of #1 plus #%u. Red grew and blue shrank; strong colours mark "
                               "functions whose change exceeds noise",
                               picture->order->sides->count);
    else if (picture->blocked_column && !picture->is_all_idle)
        g_string_append(
            key, ". Blue is mostly blocked, orange mostly running, and pink waits for a CPU");
    add_caption(captions, "Width", key->str);
    g_autofree char *idle = describe_amount(picture->order->metric, picture->idle);
    g_string_printf(key, "%s is left out; -focus '^" IDLE_NAME "$' draws it", idle);
    if (picture->idle)
        add_caption(captions, "Idle", key->str);
    g_string_printf(key, "%zu branches under %g pixels wide", picture->narrow, NARROWEST_BOX);
    if (picture->deep)
        g_string_append_printf(key, ", and the deepest parts of %zu others", picture->deep);
    if (picture->narrow || picture->deep)
        add_caption(captions, "Left out", g_string_append(key, "; -export html has more")->str);
    return captions;
}

static void print_picture(const struct picture *picture, const GArray *captions, FILE *out)
{
    const uint32_t depth = box_at(picture, picture->boxes->len - 1)->depth,
                   root_top = MARGIN + (captions->len + 1) * ROW_HEIGHT + MARGIN,
                   height = root_top + (depth + 1) * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\">\n<style><![CDATA[\n%s]]></style>\n"
            "<rect id=\"paper\" width=\"100%%\" height=\"100%%\"/>\n",
            PICTURE_WIDTH, height, PICTURE_WIDTH, height, picture_style);
    fputs("<g id=\"captions\">\n", out);
    for (guint i = 0; i < captions->len; i++) {
        const struct caption *caption = &g_array_index(captions, struct caption, i);
        fprintf(out, "<text class=\"caption%s\" x=\"%d\" y=\"%u\">%s</text>\n", caption->classes,
                MARGIN, MARGIN + i * ROW_HEIGHT + BASELINE, caption->text);
    }
    fprintf(out,
            "</g>\n<text id=\"hint\" x=\"%d\" y=\"%u\"/>\n"
            "<g id=\"boxes\" data-padding=\"%d\" data-character=\"%g\" data-row=\"%d\">\n",
            MARGIN, MARGIN + captions->len * ROW_HEIGHT + BASELINE, PADDING, CHARACTER_WIDTH,
            ROW_HEIGHT);
    for (guint i = 0; i < picture->boxes->len; i++)
        print_box(picture, box_at(picture, i), root_top, out);
    fprintf(out, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", picture_script);
}

bool export_svg(const struct analysis *analysis, FILE *out, GError **error)
{
    (void)error;
    const struct order *order = &analysis->order;
    g_autoptr(GArray) boxes = g_array_new(false, false, sizeof(struct box));
    g_autofree uint8_t *marks =
        order->sides->count > 1
            ? significant_functions(analysis, order->metric, order->sides->count - 1)
            : NULL;
    g_autoptr(GPtrArray) objects = g_ptr_array_new();
    struct picture picture = {.order = order, .objects = objects, .boxes = boxes, .marks = marks};
    if (order->metric->meaning == MEANS_WALL)
        picture.blocked_column = analysis->catalog->column_of[MEANS_WALL_BLOCKED];
    struct paths *paths =
        paths_new(analysis_profile(analysis), analysis_view(analysis, false), FROM_THE_ROOT);
    lay_out(&picture, paths);
    paths_free(paths);
    g_autoptr(GArray) captions = captions_of(&picture, analysis);
    print_picture(&picture, captions, out);
    return true;
}
