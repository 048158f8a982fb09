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
        for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
            if (strlen(marks[i]) == length && strncmp(dot + 1, marks[i], length) == 0)
                return g_strndup(symbol, (size_t)(dot - symbol));
    }
    return g_strdup(symbol);
}
