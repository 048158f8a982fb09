#include "analyzer/symbols/names.h"

#include "analyzer/symbols/name_shortening.h"
#include "analyzer/symbols/name_tidying.h"

#include <glib.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* A symbol can refer back to its own parts, so a short one may stand for gigabytes. */
enum {
    LONGEST_SYMBOL = 1 << 14, /* the demanglers' use of the stack grows with it */
    LONGEST_NAME = 1 << 17,
    D_EXPANSION_BITS = 26,
};

struct demangling {
    GString *name;
    jmp_buf too_long; /* the demanglers that call back hold nothing that must be freed */
};

static void append_part(const char *part, size_t length, void *context)
{
    struct demangling *demangling = context;
    if (g_string_append_len(demangling->name, part, (gssize)length)->len > LONGEST_NAME)
        longjmp(demangling->too_long, 1);
}

/* The demangler searches a pack expansion, "Dp", before it writes any of it. So the symbol is first
 * tried with qualifiers in that place, which take as many letters and are written at once. */
static void measure_packs(const char *symbol, struct demangling *demangling)
{
    char plain[LONGEST_SYMBOL + 1];
    g_strlcpy(plain, symbol, sizeof plain);
    for (char *at = plain; (at = strstr(at, "Dp"));)
        at[0] = 'r', at[1] = 'V';
    cplus_demangle_v3_callback(plain, DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT, append_part, demangling);
}

static bool demangle_rust_or_cplusplus(const char *symbol, GString *name)
{
    struct demangling demangling = {.name = name};
    if (setjmp(demangling.too_long))
        return false;
    /* Rust first: its older symbols are valid C++ ones too. */
    if (rust_demangle_callback(symbol, 0, append_part, &demangling))
        return true;
    if (strstr(symbol, "Dp"))
        measure_packs(symbol, &demangling);
    g_string_truncate(name, 0);
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      append_part, &demangling);
}

/* Each can double the name. A reference is Q and a distance in base 26, whose last digit is in
 * lower case; one that leads to a digit means an identifier. */
static unsigned count_d_type_references(const char *symbol)
{
    unsigned count = 0;
    for (const char *at = symbol; (at = strchr(at, 'Q')); at++) {
        const char *digit = at + 1;
        ptrdiff_t distance = 0;
        for (; g_ascii_isupper(*digit) && distance < LONGEST_SYMBOL; digit++)
            distance = 26 * (distance + *digit - 'A');
        distance += *digit - 'a';
        count +=
            g_ascii_islower(*digit) && distance <= at - symbol && !g_ascii_isdigit(at[-distance]);
    }
    return count;
}

/* D's demangler cannot be stopped. */
static bool demangle_d(const char *symbol, GString *name)
{
    char *text =
        g_str_has_prefix(symbol, "_D") &&
                g_bit_storage(strlen(symbol)) + count_d_type_references(symbol) <= D_EXPANSION_BITS
            ? dlang_demangle(symbol, 0)
            : NULL;
    const bool is_done = text && g_string_assign(name, text)->len <= LONGEST_NAME;
    free(text);
    return is_done;
}

/* "camlStdlib__List.map_12" is Stdlib.List.map_12. The number tells namesakes apart. */
static bool demangle_ocaml(const char *symbol, GString *name)
{
    if (!g_str_has_prefix(symbol, "caml") || !g_ascii_isupper(symbol[strlen("caml")]) ||
        !(strstr(symbol, "__") || strpbrk(symbol, ".$")))
        return false;
    g_string_truncate(name, 0);
    for (const char *at = symbol + strlen("caml"); *at; at++) {
        const bool is_escape = at[0] == '$' && g_ascii_isxdigit(at[1]) && g_ascii_isxdigit(at[2]),
                   is_separator = at[0] == '_' && at[1] == '_';
        const int escaped =
            is_escape ? g_ascii_xdigit_value(at[1]) * 16 + g_ascii_xdigit_value(at[2]) : 0;
        if (g_ascii_ispunct(escaped)) {
            g_string_append_c(name, (char)escaped);
            at += 2;
        } else {
            g_string_append_c(name, is_separator || *at == '$' ? '.' : *at);
            at += is_separator;
        }
    }
    return true;
}

char *demangle(const char *symbol)
{
    const char *suffix = g_str_has_suffix(symbol, "@plt") ? "@plt" : "";
    g_autofree char *bare = g_strndup(symbol, symbol[0] == '_' ? strcspn(symbol, "@")
                                                               : strlen(symbol) - strlen(suffix));
    GString *name = g_string_new(NULL);
    if (strlen(bare) > LONGEST_SYMBOL || !(demangle_rust_or_cplusplus(bare, name) ||
                                           demangle_d(bare, name) || demangle_ocaml(bare, name)))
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

char *with_private_suffix(const char *symbol)
{
    static const char *const marks[] = {".lto_priv.", ".__uniq.", ".llvm."};
    g_autofree char *plain = without_clone_suffix(symbol);
    const char *end = symbol + strlen(plain);
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (g_str_has_prefix(end, marks[i]))
            end += strlen(marks[i]) + strcspn(end + strlen(marks[i]), ".");
    return g_strndup(symbol, (size_t)(end - symbol));
}

char *name_shortened(const char *name, enum name_style style)
{
    const size_t longest_fitted = 80;
    char *shown = style == NAMES_SHORT ? name_with_levels(name, 0) : g_strdup(name);
    for (unsigned levels = MOST_NAME_LEVELS + 1;
         style == NAMES_FITTED && strlen(shown) > longest_fitted && levels--;) {
        g_free(shown);
        shown = name_with_levels(name, levels);
    }
    /* Rust spells out the paths of both a type and its trait. */
    if (style == NAMES_FITTED && strlen(shown) > longest_fitted &&
        (shown[0] == '<' || strstr(shown, "::<impl "))) {
        g_free(shown);
        shown = name_without_arguments(name);
    }
    return shown;
}

char *name_in_style(const char *name, const char *symbol, enum name_style style)
{
    if (style == NAMES_LONG || style == NAMES_MANGLED)
        return g_strdup(style == NAMES_MANGLED && symbol && symbol[0] == '_' ? symbol : name);
    g_autofree char *tidy = name_tidied(name);
    return name_shortened(tidy, style);
}
