#include "analyzer/features/node/translation.h"

#include "analyzer/symbols/source_text.h"

enum { LONGEST_LINE_END = 2 };

static uint64_t utf16_length(const char *line)
{
    uint64_t length = 0;
    for (const uint8_t *at = (const uint8_t *)line; *at; at++)
        length += *at >= 0xf0 ? 2 : *at >> 6 != 2;
    return length;
}

/* A loader that leaves the lines in place may still wrap the text, at its start and its end. */
static bool has_same_lines(struct cursor lengths, const GPtrArray *lines)
{
    for (guint i = 0; i < lines->len; i++) {
        const uint64_t ran = cursor_varint(&lengths), own = utf16_length(lines->pdata[i]);
        const bool may_be_longer = !i || i + 1 == lines->len;
        if (lengths.failed)
            return false;
        const bool is_hashbang = !i && g_str_has_prefix(lines->pdata[i], "#!");
        if (!is_hashbang && g_utf8_validate(lines->pdata[i], -1, NULL) &&
            (ran < own || (ran > own + LONGEST_LINE_END && !may_be_longer)))
            return false;
    }
    return true;
}

bool script_is_translated(struct script *script)
{
    if (script->whole_file) {
        g_autoptr(source_text) text = source_text_read(script->whole_file, script->file);
        script->is_translated =
            text && !text->has_changed && !has_same_lines(script->line_lengths, text->lines);
        script->whole_file = NULL;
    }
    return script->is_translated;
}
