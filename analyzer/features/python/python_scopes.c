#include "analyzer/features/python/python_scopes.h"

#include <stdbool.h>
#include <string.h>

enum { TAB_WIDTH = 8, DEEPEST = 100 /* as in Python's own tokenizer */, LONGEST_NAME = 256 };

/* What a line leaves open for the next. */
struct open_parts {
    size_t brackets;
    const char *quote; /* what will end the string; NULL outside any */
    bool has_backslash;
};

struct scope {
    size_t indent;
    char *prefix; /* a GRefString */
};

static const char *quote_at(const char *at)
{
    static const char *const quotes[] = {"\"\"\"", "'''", "\"", "'"};
    for (size_t i = 0; i < G_N_ELEMENTS(quotes); i++)
        if (strncmp(at, quotes[i], strlen(quotes[i])) == 0)
            return quotes[i];
    return NULL;
}

static void scan_line(const char *at, struct open_parts *open)
{
    open->has_backslash = false;
    for (; *at && (open->quote || *at != '#'); at++) {
        if (*at == '\\') {
            open->has_backslash = !at[1];
            at += !open->has_backslash;
        } else if (open->quote) {
            if (strncmp(at, open->quote, strlen(open->quote)) != 0)
                continue;
            at += strlen(open->quote) - 1;
            open->quote = NULL;
        } else if ((open->quote = quote_at(at))) {
            at += strlen(open->quote) - 1;
        } else if (strchr("([{", *at)) {
            open->brackets++;
        } else if (strchr(")]}", *at) && open->brackets) {
            open->brackets--;
        }
    }
}

static size_t take_indent(const char **at)
{
    size_t indent = 0;
    for (; **at && strchr(" \t\f", **at); ++*at)
        indent = **at == ' ' ? indent + 1 : **at == '\t' ? (indent / TAB_WIDTH + 1) * TAB_WIDTH : 0;
    return indent;
}

static bool take_keyword(const char **at, const char *keyword)
{
    const size_t length = strlen(keyword),
                 blanks = strncmp(*at, keyword, length) == 0 ? strspn(*at + length, " \t") : 0;
    *at += blanks ? length + blanks : 0;
    return blanks;
}

/* The prefix inside the class or function that the statement defines, or NULL. */
static char *prefix_inside(const char *statement, const char *outer)
{
    take_keyword(&statement, "async");
    const bool is_function = take_keyword(&statement, "def");
    if (!is_function && !take_keyword(&statement, "class"))
        return NULL;
    g_autofree char *prefix =
        g_strdup_printf("%s%.*s%s", outer, (int)MIN(strcspn(statement, " \t(:[\\"), LONGEST_NAME),
                        statement, is_function ? ".<locals>." : ".");
    return g_ref_string_new(prefix);
}

GPtrArray *python_scopes(const GPtrArray *lines)
{
    GPtrArray *prefixes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ref_string_release);
    struct scope scopes[DEEPEST + 1] = {{0, g_ref_string_new("")}};
    size_t depth = 0, statement_depth = 0;
    struct open_parts open = {0};
    for (guint i = 0; i < lines->len; i++) {
        const char *at = lines->pdata[i];
        const size_t indent = take_indent(&at);
        if (!open.brackets && !open.quote && !open.has_backslash && *at && *at != '#') {
            while (depth && scopes[depth].indent >= indent)
                g_ref_string_release(scopes[depth--].prefix);
            statement_depth = depth;
            char *inside = depth < DEEPEST ? prefix_inside(at, scopes[depth].prefix) : NULL;
            if (inside)
                scopes[++depth] = (struct scope){indent, inside};
        }
        g_ptr_array_add(prefixes, g_ref_string_acquire(scopes[statement_depth].prefix));
        scan_line(at, &open);
    }
    for (size_t i = 0; i <= depth; i++)
        g_ref_string_release(scopes[i].prefix);
    return prefixes;
}
