#include "analyzer/view/source_language.h"

/* Rust's older symbols look like C++'s, but end in a hash. */
bool is_rust_symbol(const char *symbol)
{
    const char *hash = g_strrstr(symbol, "17h");
    return g_str_has_prefix(symbol, "_R") ||
           (g_str_has_prefix(symbol, "_ZN") && hash &&
            strspn(hash + strlen("17h"), "0123456789abcdef") == 16);
}

enum source_language language_of_frame(const struct frame *frame)
{
    const struct site *site = frame->site;
    const char *path = frame->place.file ? frame->place.file->path : "";
    const char *symbol =
        site->object ? load_object_function(site->object, site->address)->name : NULL;
    if (frame->function->parameters)
        return WRITTEN_IN_JAVA;
    if (g_str_has_suffix(path, ".py"))
        return WRITTEN_IN_PYTHON;
    if (g_str_has_suffix(path, ".go"))
        return WRITTEN_IN_GO;
    return symbol && is_rust_symbol(symbol) ? WRITTEN_IN_RUST : WRITTEN_IN_OTHER;
}
