/* A demangled name cut into words, operators' names, single characters and bracketed groups, so
 * that a reader can step over any of them at once. Any text will do: a bracket without a partner is
 * a single character. Time and memory are linear in its length. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A group that lies deeper counts as a word, so that a reader may recurse into every group. */
enum { DEEPEST_GROUP = 64 };

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"

typedef struct name_tokens {
    const char *text;
    uint32_t length;
    /* By the position at which a token starts. */
    uint32_t *ends;
    bool *is_group;
} name_tokens;

/* `text` must outlive the result. */
struct name_tokens name_tokens_of(const char *text);
void name_tokens_clear(struct name_tokens *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(name_tokens, name_tokens_clear)

static inline bool is_word_character(char character)
{
    return g_ascii_isalnum(character) || character == '_' || character == '$' || character & 0x80;
}

/* Unlike g_str_has_prefix, it does not measure the rest of the text. */
static inline bool name_has_at(const struct name_tokens *name, uint32_t at, const char *part)
{
    return name->text[at] == *part && strncmp(name->text + at, part, strlen(part)) == 0;
}

static inline bool name_opens(const struct name_tokens *name, uint32_t at, char bracket)
{
    return name->text[at] == bracket && name->is_group[at];
}

static inline void name_copy(GString *out, const struct name_tokens *name, uint32_t at,
                             uint32_t end)
{
    g_string_append_len(out, name->text + at, end - at);
}

/* Whether a list of template arguments or of parameters starts there. Other brackets are part of
 * the name, as in Rust's "<T as Trait>::f", Go's "main.(*T).f" and Java's "T.<init>". */
bool name_has_arguments_at(const struct name_tokens *name, uint32_t at);

/* The first token from `at` on that starts with `part`, or else `end`. Groups are stepped over. */
uint32_t name_find(const struct name_tokens *name, uint32_t at, uint32_t end, const char *part);

/* Steps over the " const" and " &" that may follow parameters. */
uint32_t name_skip_qualifiers(const struct name_tokens *name, uint32_t at);
