#include "analyzer/symbols/names.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

static void append_part(const char *part, size_t length, void *name)
{
    g_string_append_len(name, part, (gssize)length);
}

char *demangle(const char *symbol)
{
    const char *suffix = g_str_has_suffix(symbol, "@plt") ? "@plt" : "";
    g_autofree char *bare = g_strndup(symbol, symbol[0] == '_' ? strcspn(symbol, "@")
                                                               : strlen(symbol) - strlen(suffix));
    GString *name = g_string_new(NULL);
    /* Rust first: its older symbols are valid C++ ones too. */
    if (!rust_demangle_callback(bare, 0, append_part, name) &&
        !cplus_demangle_v3_callback(bare, DMGL_PARAMS | DMGL_ANSI, append_part,
                                    g_string_truncate(name, 0)))
        g_string_assign(name, bare);
    return g_string_free(g_string_append(name, suffix), false);
}

char *without_clone_suffix(const char *symbol)
{
    static const char *const marks[] = {"cold",        "part",       "isra",  "constprop",
                                        "lto_priv",    "localalias", "clone", "__uniq",
                                        "specialized", "llvm",       "__part"};
    for (const char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));) {
        const size_t length = strcspn(dot + 1, ".");
        /* gcc numbers these two, which are common names in Go, as in runtime.clone. */
        if ((g_str_has_prefix(dot, ".clone") || g_str_has_prefix(dot, ".part")) &&
            !(dot[1 + length] && g_ascii_isdigit(dot[2 + length])))
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
            if (strlen(marks[i]) == length && strncmp(dot + 1, marks[i], length) == 0)
                return g_strndup(symbol, (size_t)(dot - symbol));
    }
    return g_strdup(symbol);
}

/* The length of what must not be taken for brackets at `at`: an operator's name, an arrow, or one
 * of the demanglers' own phrases. 0 if there is none. */
static size_t bracketless_length(const char *at)
{
    static const char *const phrases[] = {"(anonymous namespace)",
                                          "operator()",
                                          "operator<=>",
                                          "operator<<",
                                          "operator>>",
                                          "operator<",
                                          "operator>",
                                          "->"};
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
        if (*at == *phrases[i] && g_str_has_prefix(at, phrases[i]))
            return strlen(phrases[i]);
    return 0;
}

/* Keeps `levels` of brackets, and writes "..." for what is inside the next. A bracket that starts
 * a word is part of the name, as in Rust's "<T as Trait>::f", Java's "T.<init>" and in
 * "<static>@0x10 (<libc.so.6>)".
 */
static char *with_levels(const char *name, unsigned levels)
{
    GString *shorter = g_string_new(NULL);
    unsigned depth = 0;
    for (const char *at = name; *at;) {
        const size_t phrase = bracketless_length(at), length = MAX(phrase, 1);
        const bool follows_name =
            at > name && (!strchr(" (.", at[-1]) || (at - name > 1 && at[-2] == '<'));
        const bool opens = !phrase && strchr("<(", *at) && (depth || follows_name);
        depth -= !phrase && depth && strchr(">)", *at);
        if (depth <= levels)
            g_string_append_len(shorter, at, (gssize)length);
        if (opens && depth++ == levels && !strchr(">)", at[1]))
            g_string_append(shorter, "...");
        at += length;
    }
    if (depth) /* so it was no demangled name */
        g_string_assign(shorter, name);
    return g_string_free(shorter, false);
}

char *name_in_style(const char *name, const char *symbol, enum name_style style)
{
    const size_t longest_fitted = 80;
    if (style == NAMES_SHORT)
        return with_levels(name, 0);
    char *shown = g_strdup(style == NAMES_MANGLED && symbol && symbol[0] == '_' ? symbol : name);
    for (unsigned levels = 3;
         style == NAMES_FITTED && strlen(shown) > longest_fitted && levels--;) {
        g_free(shown);
        shown = with_levels(name, levels);
    }
    return shown;
}
