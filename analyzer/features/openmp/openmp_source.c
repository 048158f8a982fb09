#include "analyzer/features/openmp/openmp_source.h"

#include "analyzer/symbols/source_text.h"

#define DIRECTIVE "^\\s*(#\\s*pragma\\s+|[!c*]\\$)omp\\s+"

/* NULL unless it is the text that was compiled, and has that line. */
static struct source_text *text_with(const struct load_object *object, struct source_place place)
{
    g_autoptr(source_text) text =
        object && place.file && place.line ? source_text_read(object, place.file) : NULL;
    return text && !text->has_changed && place.line <= text->lines->len ? g_steal_pointer(&text)
                                                                        : NULL;
}

static bool matches(const char *pattern, const char *line)
{
    return g_regex_match_simple(pattern, line, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static enum directive_kind kind_of(const char *line)
{
    if (!strcasestr(line, "omp") || !matches(DIRECTIVE, line))
        return DIRECTIVE_NONE;
    if (matches(DIRECTIVE "(parallel|task|(master\\s+|masked\\s+)?taskloop|teams|target)\\b", line))
        return DIRECTIVE_OUTLINED;
    if (matches(DIRECTIVE "ordered\\b", line))
        return DIRECTIVE_ORDERED;
    return matches(DIRECTIVE "(end\\s*)?(for|do|loop|single|sections|workshare|scope)\\b", line)
               ? DIRECTIVE_WORKSHARING
               : DIRECTIVE_OTHER;
}

struct directive directive_above(const struct load_object *object, struct source_place place,
                                 uint32_t first_line)
{
    g_autoptr(source_text) text = text_with(object, place);
    for (uint32_t line = place.line; text && line && line >= first_line; line--) {
        const enum directive_kind kind = kind_of(text->lines->pdata[line - 1]);
        if (kind != DIRECTIVE_NONE)
            return (struct directive){kind, line};
    }
    return (struct directive){DIRECTIVE_NONE, 0};
}

uint32_t directive_below(const struct load_object *object, struct source_place place,
                         enum directive_kind wanted)
{
    g_autoptr(source_text) text = text_with(object, place);
    for (uint32_t line = place.line + 1; text && line <= text->lines->len; line++) {
        const enum directive_kind kind = kind_of(text->lines->pdata[line - 1]);
        if (kind == wanted || kind == DIRECTIVE_OUTLINED)
            return kind == wanted ? line : 0;
    }
    return 0;
}

bool may_be_barrier(const struct load_object *object, struct source_place place)
{
    g_autoptr(source_text) text = text_with(object, place);
    return !text || strcasestr(text->lines->pdata[place.line - 1], "barrier");
}
