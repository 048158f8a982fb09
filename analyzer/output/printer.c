#include "analyzer/output/printer.h"

struct printer *printer_new(const struct catalog *catalog, const GArray *metrics)
{
    const struct printer printer = {
        &text_format, stdout, metrics, catalog,
        .warnings_shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&printer, sizeof printer);
}

void printer_free(struct printer *printer)
{
    printer_finish(printer);
    g_hash_table_unref(printer->warnings_shown);
    g_free(printer);
}

unsigned printer_begin(struct printer *printer, const char *key)
{
    fputs(printer->keys ? printer->format->between : printer->format->before, printer->out);
    if (!printer->keys)
        printer->keys = g_hash_table_new(g_str_hash, g_str_equal);
    const unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(printer->keys, key)) + 1;
    g_hash_table_insert(printer->keys, (char *)key, GUINT_TO_POINTER(count));
    return count;
}

void printer_finish(struct printer *printer)
{
    if (printer->keys)
        fputs(printer->format->after, printer->out);
    g_clear_pointer(&printer->keys, g_hash_table_unref);
}
