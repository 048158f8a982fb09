#include "analyzer/exports/export.h"

#include "analyzer/exports/html_timeline.h"
#include "analyzer/exports/timeline.h"
#include "analyzer/output/destination.h"

#include <libdeflate.h>
#include <unistd.h>

struct export_format {
    const char *name;
    exporter *write;
    const struct gatherer *gatherer; /* that it asks for, or NULL */
    bool is_binary;
    bool compares;    /* keeps the experiments of -compare apart */
    bool takes_ratio; /* as the sort metric, since it weighs nothing by that */
};

static const struct export_format formats[] = {
    {"html", export_html, &page_timeline_gatherer, .compares = true, .takes_ratio = true},
    {"svg", export_svg, .compares = true},
    {"pprof", export_pprof, .is_binary = true},
    {"callgrind", export_callgrind, .is_binary = false},
    {"firefox", export_firefox, &timeline_gatherer, .is_binary = false},
    {"sqlite", export_sqlite, &timeline_gatherer, .is_binary = true, .compares = true,
     .takes_ratio = true},
    {"dot", export_callgraph, .is_binary = false},
    {"callgraph", export_callgraph, .is_binary = false},
};

GBytes *gzip_of(const void *bytes, size_t size, int level)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    const size_t room = libdeflate_gzip_compress_bound(compressor, size);
    void *packed = g_malloc(room);
    const size_t packed_size = libdeflate_gzip_compress(compressor, bytes, size, packed, room);
    libdeflate_free_compressor(compressor);
    return g_bytes_new_take(packed, packed_size);
}

/* The caller frees it. */
static char *list_formats(bool must_compare)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i].compares || !must_compare)
            g_string_append_printf(list, list->len ? ", %s" : "%s", formats[i].name);
    return g_string_free(list, false);
}

static const struct export_format *find_format(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
    g_autofree char *known = list_formats(false);
    fail(error, FAILURE_USAGE, "there is no format '%s'; -export takes one of %s, and then a file",
         name, known);
    return NULL;
}

const struct gatherer *export_gatherer(const char *name)
{
    const struct export_format *format = find_format(name, NULL);
    return format ? format->gatherer : NULL;
}

static bool check_settings(const struct analysis *analysis, const struct export_format *format,
                           GError **error)
{
    g_autofree char *comparing = list_formats(true);
    if (analysis->catalog->sides.count > 1 && !format->compares)
        return fail(error, FAILURE_USAGE,
                    "%s cannot hold a comparison; export each experiment by itself, or use %s",
                    format->name, comparing);
    if (analysis->order.metric->kind == METRIC_RATIO && !format->takes_ratio)
        return fail(error, FAILURE_USAGE,
                    "%s adds up the sort metric, and %s is a ratio; -sort by a time or a count",
                    format->name, analysis->order.metric->name);
    return true;
}

static exporter *writer_of(const struct analysis *analysis, const struct export_format *format)
{
    FOR_FEATURES_WITH(exporter_for, feature) {
        exporter *own = feature->exporter_for(analysis, format->name);
        if (own)
            return own;
    }
    return format->write;
}

static bool write_export(const struct analysis *analysis, const struct export_format *format,
                         const char *path, GError **error)
{
    g_autofree char *command = g_strconcat("-export ", format->name, NULL);
    if (!protection_check(analysis_inputs(analysis), command, path, error))
        return false;
    g_autoptr(destination) file = destination_open(path, false, error);
    if (!file)
        return false;
    if (format->is_binary && isatty(fileno(file->out)))
        return fail(error, FAILURE_USAGE, "%s is not text; name a file, or redirect the output",
                    format->name);
    if (file->out == analysis->printer->out)
        printer_finish(analysis->printer);
    return writer_of(analysis, format)(analysis, file->out, error) &&
           (!file->target ||
            protection_check_fully(analysis_inputs(analysis), command, path, error)) &&
           destination_save(file, error);
}

static void tell_of_contents(const struct analysis *analysis, const struct export_format *format,
                             const char *path)
{
    const char *name = strcmp(path, "-") == 0 ? "the export" : path;
    const unsigned files = *analysis->disclosure.quoted_files;
    if (files)
        say("%s holds source text from %u file%s, and machine code; to leave those out, put "
            "-sources off before -export",
            name, files, files == 1 ? "" : "s");
    else if (analysis->disclosure.allows_sources && strcmp(format->name, "html") == 0)
        say("%s may hold the machine code of the heaviest functions; to leave that out, put "
            "-sources off before -export",
            name);
    FOR_FEATURES_WITH(disclose, feature) {
        feature->disclose(analysis, format->name, name);
    }
}

bool export_quietly(const struct analysis *analysis, const char *name, const char *path,
                    unsigned *quoted_files, GError **error)
{
    const struct export_format *format = find_format(name, error);
    struct analysis exporting = *analysis;
    exporting.disclosure.quoted_files = quoted_files;
    if (!format || !check_settings(analysis, format, error) ||
        !write_export(&exporting, format, path, error))
        return false;
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    analysis_warn_of_all(analysis, warnings);
    return true;
}

bool run_export(struct analysis *analysis, const char *name, const char *path, GError **error)
{
    struct analysis exporting = *analysis;
    exporting.disclosure.quoted_files = &(unsigned){0};
    if (!export_quietly(analysis, name, path, exporting.disclosure.quoted_files, error))
        return false;
    tell_of_contents(&exporting, find_format(name, NULL), path);
    return true;
}
