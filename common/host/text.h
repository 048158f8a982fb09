/* Users' text, kept as text wherever it is shown. The caller frees each string returned. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Valid UTF-8 on one line, with control characters spelt out, so no terminal acts on it. */
char *text_printable(const char *text);

/* A JSON string, or null for NULL. Invalid UTF-8 becomes the replacement character. */
json_t *text_json(const char *text);

/* The word as a shell must be given it: quoted only if it needs that. */
char *text_shell_word(const char *word);

/* The NULL-terminated words as a shell command. */
char *text_command(const char *const words[]);

/* The candidate that is closest to `word`, ignoring case, or NULL if none is close. Not a copy. */
const char *text_nearest(const char *word, const char *const candidates[], size_t count);

/* `prefixes` ends with NULL. */
bool text_has_any_prefix(const char *text, const char *const prefixes[]);

/* Adds a new string to an array that frees its elements. */
void texts_add(GPtrArray *texts, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, unless it has an equal one. */
void texts_add_once(GPtrArray *texts, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* In a variadic function whose last named parameter is `format`: the new string that it prints. */
#define FORMATTED(format)                                   \
    ({                                                      \
        va_list arguments_;                                 \
        va_start(arguments_, format);                       \
        char *text_ = g_strdup_vprintf(format, arguments_); \
        va_end(arguments_);                                 \
        text_;                                              \
    })
