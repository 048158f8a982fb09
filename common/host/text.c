#include "common/host/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { LONGEST_COMPARED = 200 };

static bool moves_the_cursor(gunichar character)
{
    const GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_LINE_SEPARATOR ||
           type == G_UNICODE_PARAGRAPH_SEPARATOR ||
           (character >= 0x202a && character <= 0x202e) || /* these reorder what follows */
           (character >= 0x2066 && character <= 0x2069);
}

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        if ((character >= ' ' && character <= '~') || !moves_the_cursor(character))
            g_string_append_unichar(safe, character);
        else
            g_string_append_printf(safe, character < 0x80 ? "\\x%02x" : "\\u%04x", character);
    }
    return g_string_free(safe, false);
}

json_t *text_json(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}

char *text_shell_word(const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=./,:@%";
    return *word && !word[strspn(word, plain)] ? g_strdup(word) : g_shell_quote(word);
}

char *text_command(const char *const words[])
{
    GString *command = g_string_new(NULL);
    for (size_t i = 0; words[i]; i++) {
        g_autofree char *word = text_shell_word(words[i]);
        g_string_append_printf(command, i ? " %s" : "%s", word);
    }
    return g_string_free(command, false);
}

static size_t edit_distance(const char *a, const char *b)
{
    const size_t length = strlen(b);
    size_t row[LONGEST_COMPARED + 1];
    if (length > LONGEST_COMPARED || strlen(a) > LONGEST_COMPARED)
        return SIZE_MAX;
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *text_nearest(const char *word, const char *const candidates[], size_t count)
{
    const char *nearest = NULL;
    size_t least = strlen(word) / 3 + 2;
    for (size_t i = 0; i < count; i++) {
        const size_t distance = edit_distance(word, candidates[i]);
        if (distance < least) {
            least = distance;
            nearest = candidates[i];
        }
    }
    return nearest;
}

bool text_has_any_prefix(const char *text, const char *const prefixes[])
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes;
}

void texts_add(GPtrArray *texts, const char *format, ...)
{
    g_ptr_array_add(texts, FORMATTED(format));
}

void texts_add_once(GPtrArray *texts, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        g_ptr_array_add(texts, g_steal_pointer(&text));
}
