/* The callgrind format, for KCachegrind and callgrind_annotate: each line's own cost, and that of
 * its calls. Both readers add up the calls of a function for its inclusive cost, so a recursive
 * call must cost nothing. */
#include "analyzer/exports/description.h"
#include "analyzer/exports/export.h"
#include "analyzer/exports/frame_tree.h"
#include "analyzer/reports/grouping.h"

#include <inttypes.h>

#define UNKNOWN_NAME "???"

struct writer {
    FILE *out;
    const struct view *view;
    const GArray *metrics;
    const struct source_file **homes; /* by function: the file that readers know it by */
    struct string_table objects, files, functions;
};

/* A name is spelt out once, and goes by its number after that. */
static void put_name(const struct writer *writer, const char *key, struct string_table *known,
                     const char *name)
{
    const guint before = known->texts->len;
    const uint32_t number = string_number(known, name[strspn(name, " ")] ? name : UNKNOWN_NAME);
    fprintf(writer->out, number == before ? "%s=(%u) %s\n" : "%s=(%u)\n", key, number + 1,
            (const char *)known->texts->pdata[number]);
}

static const char *file_path(const struct source_file *file)
{
    return file ? file->path : UNKNOWN_NAME;
}

static const char *object_path(const struct function *function)
{
    return function->object ? function->object->identity->path : UNKNOWN_NAME;
}

static void put_costs(const struct writer *writer, const uint64_t *values)
{
    for (guint i = 0; i < writer->metrics->len; i++)
        fprintf(writer->out, " %" PRIu64,
                metric_amount(summed_metric_at(writer->metrics, i)->metric, values));
    fputc('\n', writer->out);
}

static void put_header(const struct writer *writer, const struct analysis *analysis)
{
    g_autofree char *command = describe_command(analysis);
    fprintf(writer->out,
            "# callgrind format\nversion: 1\ncreator: " PACKAGE_STRING "\ncmd: %s\n"
            "desc: %s, and each place that calls is shown as one\n",
            command,
            analysis->catalog->is_exact ? "Exact: a function's calls are its own cost in calls"
                                        : "Sampled: calls were not counted");
    g_autoptr(GPtrArray) warnings = describe_warnings(analysis);
    for (guint i = 0; i < warnings->len; i++)
        fprintf(writer->out, "desc: Warning: %s\n", (const char *)warnings->pdata[i]);
    fputs("positions: line\nevents:", writer->out);
    for (guint i = 0; i < writer->metrics->len; i++) {
        const struct summed_metric *summed = summed_metric_at(writer->metrics, i);
        fprintf(writer->out, " %s%s", summed->identifier,
                summed->metric->kind == METRIC_TIME ? "_ns" : "");
    }
    fputs("\nsummary:", writer->out);
    put_costs(writer, analysis_profile(analysis)->total.value);
}

static const struct source_file **find_homes(const struct view *view)
{
    const struct source_file **homes = g_new0(const struct source_file *, view->functions->len);
    for (guint i = 0; i < view->frames->len; i++) {
        const struct frame *frame = view_frame(view, i);
        const struct function *function = frame->function;
        if (!homes[function->number])
            homes[function->number] =
                function->declared.file ? function->declared.file : frame->place.file;
    }
    return homes;
}

static const char *path_of_line(const struct writer *writer, const struct frame *line)
{
    return file_path(line->place.file ? line->place.file : writer->homes[line->function->number]);
}

/* `previous` is the line before it in the output, or NULL. */
static void put_position(struct writer *writer, const struct frame *line,
                         const struct frame *previous)
{
    const struct function *function = line->function;
    if (previous && previous->function == function && previous->place.file == line->place.file)
        return;
    const char *home = file_path(writer->homes[function->number]);
    fputc('\n', writer->out);
    put_name(writer, "ob", &writer->objects, object_path(function));
    put_name(writer, "fl", &writer->files, home);
    put_name(writer, "fn", &writer->functions, function->export_name);
    if (strcmp(path_of_line(writer, line), home) != 0)
        put_name(writer, "fi", &writer->files, path_of_line(writer, line));
}

static void put_call(struct writer *writer, const struct frame *line, const struct function *callee,
                     const uint64_t *values)
{
    const char *home = file_path(writer->homes[callee->number]);
    put_name(writer, "cob", &writer->objects, object_path(callee));
    if (strcmp(path_of_line(writer, line), home) != 0)
        put_name(writer, "cfi", &writer->files, home);
    put_name(writer, "cfn", &writer->functions, callee->export_name);
    fprintf(writer->out, "calls=1 %u\n%u", callee->declared.line, line->place.line);
    put_costs(writer, values);
}

static void put_lines(struct writer *writer, const struct profile *profile)
{
    g_autoptr(grouping) lines = grouping_measure(profile, writer->view, group_by_line, NULL);
    struct tree *calls =
        frame_tree_calls(profile, writer->view, lines->group_of_frame, ONCE_PER_CALLEE);
    g_autofree uint32_t *first_call = g_new0(uint32_t, lines->first_frames->len);
    for (uint32_t node = calls->links[TREE_ROOT].child; node; node = calls->links[node].sibling)
        first_call[tree_node(calls, node).site] = calls->links[node].child;

    const struct frame *previous = NULL;
    for (guint i = 0; i < lines->first_frames->len; i++) {
        const struct frame *line = lines->first_frames->pdata[i];
        const uint64_t *own = lines->values + 2 * lines->width * i;
        if (are_all_zero(own + lines->width, lines->width))
            continue;
        put_position(writer, line, previous);
        previous = line;
        fprintf(writer->out, "%u", line->place.line);
        put_costs(writer, own);
        for (uint32_t call = first_call[i]; call; call = calls->links[call].sibling)
            put_call(writer, line, writer->view->functions->pdata[tree_node(calls, call).site],
                     tree_weights(calls, call));
    }
    tree_free(calls);
}

bool export_callgrind(const struct analysis *analysis, FILE *out, GError **error)
{
    (void)error;
    const struct view *view = analysis_view(analysis, true);
    g_autoptr(GArray) metrics = describe_metrics(analysis);
    g_autofree const struct source_file **homes = find_homes(view);
    struct writer writer = {
        out, view, metrics, homes, string_table_make(), string_table_make(), string_table_make()};
    put_header(&writer, analysis);
    put_lines(&writer, analysis_profile(analysis));
    string_table_clear(&writer.objects);
    string_table_clear(&writer.files);
    string_table_clear(&writer.functions);
    return true;
}
