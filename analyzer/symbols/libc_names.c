#include "analyzer/symbols/libc_names.h"

#include "common/host/text.h"

static const char *const x86_variants[] = {"sse", "sse2", "sse4",   "sse41", "sse42",   "ssse3",
                                           "avx", "avx2", "avx512", "evex",  "evex512", "erms",
                                           "fma", "fma3", "fma4",   NULL};
static const char *const other_variants[] = {
    "generic",  "simd",      "asimd", "advsimd", "sve",    "mops",   "mte",   "nosimd", "a64fx",
    "thunderx", "thunderx2", "emag",  "kunpeng", "falkor", "oryon1", "zva64", "base64", NULL};

/* The length of "strlen" in "strlen_avx2_rtm"; 0 if no later word is one of `variants`. */
static size_t length_before(const char *name, const char *const variants[])
{
    for (const char *at = name; *at && (at = strchr(at + 1, '_'));) {
        g_autofree char *word = g_strndup(at + 1, strcspn(at + 1, "_"));
        if (g_strv_contains(variants, word))
            return (size_t)(at - name);
    }
    return 0;
}

static const char *after(const char *name, const char *prefix)
{
    return g_str_has_prefix(name, prefix) ? name + strlen(prefix) : name;
}

bool libc_is_also_memmove(const char *name)
{
    return (g_str_has_prefix(name, "__memcpy_") || g_str_has_prefix(name, "__memmove_")) &&
           !strstr(name, "_chk") && length_before(name, x86_variants);
}

static char *without_variant(const char *name)
{
    if (!g_str_has_prefix(name, "__"))
        return NULL;
    if (libc_is_also_memmove(name))
        return g_strdup("memcpy");
    const char *base = after(name + 2, "ieee754_");
    const size_t on_x86 = length_before(base, x86_variants),
                 length = on_x86 ? on_x86 : length_before(base, other_variants);
    return length ? g_strndup(base, length) : NULL;
}

/* A program with a static copy has functions of its own too, so there a name's form is no proof. */
static bool has_variants(const char *base)
{
    return g_regex_match_simple(
        "^(w?mem(r?chr|cmp(eq)?|p?cpy|move|set)(_chk)?|rawmemchr|bzero|stpn?cpy|"
        "(str|wcs)(n?(casecmp(_l)?|cat|cmp|cpy|len)|r?chr|chrnul|c?spn|pbrk|str)|"
        "(a?(sin|cos|tan)h?|atan2|sincos|exp(1|2|m1)?|log(2|1p)?|pow|ceil|floor|trunc|rint|"
        "nearbyint|roundeven|fma)f?)$",
        base, G_REGEX_RAW, 0);
}

static bool is_system_library(const struct load_object *object)
{
    static const char *const libraries[] = {"libc.so",  "libc-2.",       "libm.so",
                                            "libm-2.",  "libpthread.so", "libpthread-2.",
                                            "ld-linux", "ld-2.",         NULL};
    return text_has_any_prefix(object->name, libraries);
}

static bool defines(struct load_object *object, const char *name)
{
    return symbol_table_named(load_object_symbols(object), name, 0);
}

static bool has_static_copy(struct load_object *object)
{
    return defines(object, "__libc_start_main");
}

/* "__libc_start_main" is no "start_main", so only these are taken for second names. */
static char *without_reserved_prefix(const char *name)
{
    static const char *const known[] = {
        "malloc",   "calloc",  "realloc", "free",    "memalign", "valloc",    "read",     "write",
        "open",     "open64",  "close",   "pread",   "pread64",  "pwrite",    "pwrite64", "lseek",
        "lseek64",  "fcntl",   "fcntl64", "fork",    "send",     "sendto",    "sendmsg",  "recv",
        "recvfrom", "recvmsg", "accept",  "connect", "system",   "sigaction", NULL};
    const char *inner = after(name, "__GI_"), *bare = after(inner, "__libc_");
    if (bare != inner && g_strv_contains(known, bare))
        return g_strdup(bare);
    return inner != name && *inner ? g_strdup(inner) : NULL;
}

char *libc_public_name(struct load_object *object, const char *name)
{
    if (!object || !g_str_has_prefix(name, "__") || strpbrk(name, ":(<@"))
        return NULL;
    const bool is_system = is_system_library(object);
    g_autofree char *inner = without_reserved_prefix(name);
    g_autofree char *base = without_variant(inner ? inner : name);
    if (base && (is_system || (has_variants(base) && has_static_copy(object))))
        return g_steal_pointer(&base);
    if (!inner || !(is_system || has_static_copy(object)))
        return NULL;
    const char *plain = inner + strspn(inner, "_");
    return g_strdup(defines(object, plain) ? plain : inner);
}
