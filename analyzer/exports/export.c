#include "analyzer/exports/export.h"

#include "analyzer/communication/commands.h"
#include "analyzer/exports/html.h"
#include "analyzer/exports/svg.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct export_format {
    const char *name;
    exporter *write;
    bool is_binary;
    bool compares;    /* keeps the experiments of -compare apart */
    bool takes_ratio; /* as the sort metric, since it weighs nothing by that */
};

static const struct export_format formats[] = {
    {"html", export_html, .compares = true, .takes_ratio = true},
    {"svg", export_svg, .compares = true},
    {"pprof", export_pprof, .is_binary = true},
    {"callgrind", export_callgrind, .is_binary = false},
    {"firefox", export_firefox, .is_binary = false},
    {"sqlite", export_sqlite, .is_binary = true, .compares = true, .takes_ratio = true},
    {"dot", export_graph, .is_binary = false},
    {"callgraph", export_dot, .is_binary = false},
};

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

static bool check_settings(const struct analysis *analysis, const struct export_format *format,
                           GError **error)
{
    g_autofree char *comparing = list_formats(true);
    if (analysis->catalog->sides > 1 && !format->compares)
        return fail(error, FAILURE_USAGE,
                    "%s cannot hold a comparison; export each experiment by itself, or use %s",
                    format->name, comparing);
    if (analysis->order.metric->kind == METRIC_RATIO && !format->takes_ratio)
        return fail(error, FAILURE_USAGE,
                    "%s adds up the sort metric, and %s is a ratio; -sort by a time or a count",
                    format->name, analysis->order.metric->name);
    return true;
}

static bool cannot_write(const char *path, GError **error)
{
    return fail(error, FAILURE_INPUT, "cannot write to %s: %s", path, g_strerror(errno));
}

static bool write_stream(struct analysis *analysis, const struct export_format *format, FILE *out,
                         const char *path, GError **error)
{
    if (format->is_binary && isatty(fileno(out)))
        return fail(error, FAILURE_USAGE, "%s is not text; name a file, or redirect the output",
                    format->name);
    if (out == analysis->printer.out)
        printer_finish(&analysis->printer);
    return format->write(analysis, out, error) &&
           (!(fflush(out) | ferror(out)) || cannot_write(path, error));
}

/* A pipe or a device, which must not be replaced. */
static bool write_in_place(struct analysis *analysis, const struct export_format *format,
                           const char *path, GError **error)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return cannot_write(path, error);
    const bool is_written = write_stream(analysis, format, out, path, error);
    fclose(out);
    return is_written;
}

/* It is made in memory, so that an interrupt during the long part leaves nothing behind. */
static bool replace_file(struct analysis *analysis, const struct export_format *format,
                         const char *path, mode_t mode, GError **error)
{
    g_autofree char *target = realpath(path, NULL); /* a link stays one */
    g_autofree char *folder = g_path_get_dirname(target ? target : path), *bytes = NULL;
    size_t size = 0;
    if (access(folder, W_OK) || (target && access(target, W_OK)))
        return cannot_write(path, error);
    FILE *out = open_memstream(&bytes, &size);
    if (!out)
        return cannot_write(path, error);
    const bool is_made = write_stream(analysis, format, out, path, error);
    fclose(out);
    return is_made && g_file_set_contents_full(target ? target : path, bytes, (gssize)size,
                                               G_FILE_SET_CONTENTS_CONSISTENT, (int)mode, error);
}

static bool write_export(struct analysis *analysis, const struct export_format *format,
                         const char *path, GError **error)
{
    struct stat file, output;
    const bool exists = stat(path, &file) == 0;
    if (strcmp(path, "-") == 0 || (exists && fstat(STDOUT_FILENO, &output) == 0 &&
                                   file.st_dev == output.st_dev && file.st_ino == output.st_ino))
        return write_stream(analysis, format, stdout, "standard output", error);
    if (!*path || (exists && S_ISDIR(file.st_mode)))
        return fail(error, FAILURE_USAGE,
                    "'%s' is not a file; the order is -export %s FILE EXPERIMENT", path,
                    format->name);
    if (exists && !S_ISREG(file.st_mode))
        return write_in_place(analysis, format, path, error);
    return replace_file(analysis, format, path, exists ? file.st_mode & ACCESSPERMS : DEFFILEMODE,
                        error);
}

bool run_export(struct analysis *analysis, const char *name, const char *path, GError **error)
{
    const struct export_format *format = find_format(name, error);
    if (!format || !check_settings(analysis, format, error) ||
        !write_export(analysis, format, path, error))
        return false;
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    analysis_warn_of_all(analysis, warnings);
    return true;
}
