#include "analyzer/symbols/name_tokens.h"

static const char openers[] = "<([{", closers[] = ">)]}";
enum { ANGLE, BRACKET_KINDS = 4 };

/* Of the sign after "operator", if it could be taken for brackets or a comma. */
static uint32_t sign_length(const struct name_tokens *name, uint32_t at)
{
    static const char *const signs[] = {"()", "[]", "<=>", "<<",     ">>",       "<",
                                        ">",  ",",  "->",  " new[]", " delete[]"};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (name_has_at(name, at, signs[i]))
            return (uint32_t)strlen(signs[i]);
    return 0;
}

/* Of anything but a group. */
static uint32_t end_of_token(const struct name_tokens *name, uint32_t at)
{
    uint32_t end = at;
    while (is_word_character(name->text[end]))
        end++;
    if (end - at == strlen("operator") && name_has_at(name, at, "operator"))
        return end + sign_length(name, end);
    if (end > at)
        return end;
    if (name_has_at(name, at, ANONYMOUS_NAMESPACE))
        return at + (uint32_t)strlen(ANONYMOUS_NAMESPACE);
    return at + (name_has_at(name, at, "->") ? 2 : 1);
}

struct pairing {
    uint32_t *open; /* the positions of brackets that wait for their partners */
    uint32_t depth, counts[BRACKET_KINDS];
};

/* "<" and ">" are also comparisons, so they give way to the other brackets. */
static void close_group(struct name_tokens *name, struct pairing *pairing, uint32_t at, size_t kind)
{
    if (!pairing->counts[kind] ||
        (kind == ANGLE && name->text[pairing->open[pairing->depth - 1]] != '<'))
        return;
    uint32_t start;
    do {
        start = pairing->open[--pairing->depth];
        pairing->counts[strchr(openers, name->text[start]) - openers]--;
    } while (name->text[start] != openers[kind]);
    name->ends[start] = at + 1;
    name->is_group[start] = pairing->depth < DEEPEST_GROUP;
}

struct name_tokens name_tokens_of(const char *text)
{
    const uint32_t length = (uint32_t)strnlen(text, INT32_MAX);
    struct name_tokens name = {text, length, g_new(uint32_t, length + 1), g_new0(bool, length + 1)};
    g_autofree uint32_t *open = g_new0(uint32_t, length + 1);
    struct pairing pairing = {.open = open};
    for (uint32_t at = 0, end; at < length; at = end) {
        end = end_of_token(&name, at);
        for (uint32_t inside = at; inside < end; inside++)
            name.ends[inside] = end;
        if (end > at + 1 || !strchr("<([{>)]}", text[at]))
            continue;
        const char *opener = strchr(openers, text[at]);
        if (!opener) {
            close_group(&name, &pairing, at, (size_t)(strchr(closers, text[at]) - closers));
        } else if (!(at && name_has_at(&name, at - 1, ")<("))) {
            open[pairing.depth++] = at;
            pairing.counts[opener - openers]++;
        }
    }
    name.ends[length] = length;
    return name;
}

void name_tokens_clear(struct name_tokens *name)
{
    g_free(name->ends);
    g_free(name->is_group);
}

bool name_has_arguments_at(const struct name_tokens *name, uint32_t at)
{
    if (!at || !name->is_group[at] || name->text[at] == '{')
        return false;
    const char before = name->text[at - 1];
    if (name->text[at] == '[') /* Go's */
        return is_word_character(before) && !name_has_at(name, at, "[abi:");
    if (before == ' ') /* as in "operator< <int>" */
        return at > 1 && name->text[at - 2] == '<';
    const bool follows_operator = name->ends[at - 1] == at && at > 1 && name->ends[at - 2] == at;
    return (follows_operator || !strchr("(.<", before)) && !name_has_at(name, at - 1, ":<impl ");
}

uint32_t name_find(const struct name_tokens *name, uint32_t at, uint32_t end, const char *part)
{
    while (at < end && !name_has_at(name, at, part))
        at = name->ends[at];
    return MIN(at, end);
}

uint32_t name_skip_qualifiers(const struct name_tokens *name, uint32_t at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++) {
        const uint32_t end = at + (uint32_t)strlen(qualifiers[i]);
        if (name_has_at(name, at, qualifiers[i]) && !is_word_character(name->text[end]))
            at = end;
    }
    return at;
}
