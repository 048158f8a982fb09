/* Any bytes as a line table, as a string of each width, and as source text. */
#include "analyzer/features/python/python_scopes.h"
#include "common/python/text.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct span input;

enum { INPUT_ADDRESS = PROBED_PAGE_SIZE };

static bool read_input(struct reader *reader, uint64_t address, void *out, size_t size)
{
    (void)reader;
    const uint64_t offset = address - INPUT_ADDRESS;
    if (offset >= input.size || size > input.size - offset)
        return false;
    memcpy(out, input.bytes + offset, size);
    return true;
}

static void check_text(void)
{
    const struct layout layout = {.text = {.length = 0, .state = 8, .ascii = 12, .other = 16}};
    static uint8_t copy[LARGEST_VIEW];
    struct reader reader = {CARE_COPY, read_input, .copy = copy};
    char encoded[64];
    const struct python_text text = text_view(&layout, &reader, INPUT_ADDRESS);
    if (text_encode(text, encoded, sizeof encoded) > MIN(sizeof encoded, 2 * text.size))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = (struct span){data, 0, size};
    for (enum line_format format = LINES_AT_STARTS; format <= LINES_WITH_COLUMNS; format++)
        line_at(format, cursor_over(data, size), 1, size);
    check_text();

    g_autofree char *source = g_strndup(size ? (const char *)data : "", size);
    g_auto(GStrv) split = g_strsplit(source, "\n", 0);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (char **line = split; *line; line++)
        g_ptr_array_add(lines, *line);
    g_autoptr(GPtrArray) scopes = python_scopes(lines);
    if (scopes->len != lines->len || (lines->len && *(const char *)scopes->pdata[0]))
        abort();
    return 0;
}
