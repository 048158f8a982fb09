#include "analyzer/view/library_code.h"

#include "common/host/text.h"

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
    return !function->object || text_has_any_prefix(function->object->name, objects) ||
           text_has_any_prefix(function->label, names) ||
           text_has_any_prefix(function->name, names) || strcmp(function->name, "_start") == 0 ||
           text_has_any_prefix(path, folders) || strstr(path, "/include/c++/");
}
