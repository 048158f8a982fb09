/* Paul Heckel's method, which takes linear time and follows a function that has moved: a line that
 * occurs once in each text is the same line, and so are the equal lines next to it. */
#include "analyzer/symbols/line_match.h"

#include <stdbool.h>

enum { ORIGINAL, EDITED, TEXTS };

struct wording {
    uint32_t count[TEXTS], line[TEXTS];
};

/* With an empty line at either end, which is NULL. */
struct text {
    uint32_t length;
    const struct wording **lines;
    uint32_t *partners;
};

static struct text read_text(const GPtrArray *lines, int which, GHashTable *wordings)
{
    const struct text text = {lines->len, g_new0(const struct wording *, (size_t)lines->len + 2),
                              g_new0(uint32_t, (size_t)lines->len + 2)};
    for (uint32_t line = 1; line <= text.length; line++) {
        g_autofree char *words = g_strstrip(g_strdup(lines->pdata[line - 1]));
        struct wording *wording = g_hash_table_lookup(wordings, words);
        if (!wording)
            g_hash_table_insert(wordings, g_steal_pointer(&words),
                                wording = g_new0(struct wording, 1));
        wording->count[which]++;
        wording->line[which] = line;
        text.lines[line] = wording;
    }
    return text;
}

static bool pair(const struct text *original, uint32_t old, const struct text *edited, uint32_t new)
{
    if (!edited->lines[new] || original->lines[old] != edited->lines[new] ||
        original->partners[old] || edited->partners[new])
        return false;
    original->partners[old] = new;
    edited->partners[new] = old;
    return true;
}

uint32_t *match_lines(const GPtrArray *original, const GPtrArray *edited)
{
    g_autoptr(GHashTable) wordings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const struct text old = read_text(original, ORIGINAL, wordings),
                      new = read_text(edited, EDITED, wordings);
    for (uint32_t line = 1; line <= new.length; line++)
        if (new.lines[line]->count[ORIGINAL] == 1 && new.lines[line]->count[EDITED] == 1)
            pair(&old, new.lines[line]->line[ORIGINAL], &new, line);
    for (uint32_t line = 1; line <= new.length; line++)
        if (line == 1 || new.partners[line - 1])
            pair(&old, new.partners[line - 1] + 1, &new, line);
    for (uint32_t line = new.length; line; line--)
        if (line == new.length || new.partners[line + 1])
            pair(&old, line == new.length ? old.length : new.partners[line + 1] - 1, &new, line);
    g_free(old.lines);
    g_free(old.partners);
    g_free(new.lines);
    return new.partners;
}
