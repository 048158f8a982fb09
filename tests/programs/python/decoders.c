/* Lets Python call the product's readers of line tables and of scopes. */
#include "analyzer/features/python/python_scopes.h"
#include "common/python/line_table.h"

uint32_t decode_line(int minor, const char *table, size_t size, uint32_t first, uint32_t offset)
{
    const enum line_format format = minor == 9    ? LINES_AT_STARTS
                                    : minor == 10 ? LINES_IN_RANGES
                                                  : LINES_WITH_COLUMNS;
    return line_at(format, cursor_over(table, size), first, offset);
}

/* A line for each of the text's. */
char *find_scopes(const char *text)
{
    GPtrArray *lines = g_ptr_array_new();
    for (char **line = g_strsplit(text, "\n", 0); *line; line++)
        g_ptr_array_add(lines, *line);
    GPtrArray *scopes = python_scopes(lines);
    g_ptr_array_add(scopes, NULL);
    return g_strjoinv("\n", (char **)scopes->pdata);
}
