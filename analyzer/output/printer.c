#include "analyzer/output/printer.h"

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
