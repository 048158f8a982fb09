#include "analyzer/stacks/library_code.h"

static bool has_any_prefix(const char *text, const char *const prefixes[])
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes;
}

bool frame_is_library_code(const struct frame *frame)
{
    static const char *const objects[] = {"libc.so",   "libc-2.", "libpthread", "ld-linux",
                                          "libstdc++", "libc++",  NULL};
    static const char *const folders[] = {"/usr/include/", "/usr/lib/gcc/", "/rustc/",
                                          "/rust/deps/", NULL};
    static const char *const names[] = {"operator new", "std::",        "<std::",   "__gnu_cxx::",
                                        "__gthread_",   "alloc::",      "<alloc::", "__rust_",
                                        "hashbrown::",  "<hashbrown::", "__rdl_",   NULL};
    const struct function *function = frame->function;
    const char *path = frame->place.file ? frame->place.file->path : "";
    return !function->object || has_any_prefix(function->object->name, objects) ||
           has_any_prefix(function->label, names) || has_any_prefix(function->name, names) ||
           strcmp(function->name, "_start") == 0 || has_any_prefix(path, folders) ||
           strstr(path, "/include/c++/");
}
