#include "analyzer/view/origins.h"

#include "analyzer/view/implicit.h"
#include "analyzer/view/source_language.h"
#include "common/host/text.h"

static bool has_any_part(const char *text, const char *const parts[])
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts;
}

/* Whoever works inside a folder such as third_party/x has their own code there. So of the folders
 * that a path shares with that of the recording, only the last counts. */
static const char *below_recording(const struct load_object *object, const char *path)
{
    const char *folder = object->directory ? object->directory : "", *rest = path, *last = path;
    for (size_t i = 0; path[i] && (path[i] == folder[i] || (!folder[i] && path[i] == '/')); i++) {
        if (path[i] == '/') {
            rest = last;
            last = path + i;
        }
        if (!folder[i])
            break;
    }
    return rest;
}

static bool is_in_package(const struct load_object *object, const char *path)
{
    static const char *const folders[] = {"/third_party/",
                                          "/third-party/",
                                          "/thirdparty/",
                                          "/3rdparty/",
                                          "/vendor/",
                                          "/_deps/",
                                          "/subprojects/",
                                          "/vcpkg_installed/",
                                          "/.conan",
                                          "/cargo/registry/",
                                          "/.cargo/",
                                          "/.rustup/",
                                          "/pkg/mod/",
                                          "/node_modules/",
                                          "/site-packages/",
                                          "/dist-packages/",
                                          "/nix/store/",
                                          "/gnu/store/",
                                          "/opt/spack/",
                                          "/opt/intel/",
                                          "/opt/rocm",
                                          "/opt/nvidia/",
                                          "/opt/conda/",
                                          "/miniconda",
                                          "/miniforge",
                                          "/anaconda",
                                          "/micromamba/",
                                          "/.conda/",
                                          "/.pixi/",
                                          "/.pyenv/",
                                          "/.sdkman/",
                                          "/.nvm/",
                                          "/usr/local/cuda",
                                          "/usr/local/include/",
                                          NULL};
    g_autofree char *rooted = g_strconcat("/", below_recording(object, path), NULL);
    return has_any_part(rooted, folders);
}

bool object_is_installed(const struct load_object *object)
{
    static const char *const places[] = {"/usr/lib",       "/usr/bin/", "/usr/sbin/", "/lib/",
                                         "/lib64/",        "/bin/",     "/sbin/",     "/snap/",
                                         "/usr/local/lib", NULL};
    return text_has_any_prefix(object->identity->path, places) ||
           is_in_package(object, object->identity->path);
}

/* Python's packages are installed inside its library's folder. */
static bool is_standard_module(const char *path)
{
    return g_str_has_prefix(path, "node:") || g_str_has_prefix(path, "<frozen ") ||
           ((strstr(path, "/lib/python3.") || strstr(path, "/lib64/python3.")) &&
            !strstr(path, "-packages/"));
}

/* Whether Python has -c among its own options, of which -W and -X take a value. */
static bool has_code_in_command(char *const command[])
{
    for (size_t i = 1; command[0] && command[i] && *command[i] == '-'; i++) {
        const char *letter = command[i][1] == '-' ? NULL : strpbrk(command[i], "cmWX");
        if (letter && (*letter == 'c' || *letter == 'm'))
            return *letter == 'c';
        i += letter && !letter[1] && command[i + 1];
    }
    return false;
}

/* Python puts in angle brackets the names of what the user has typed, and of what libraries have
 * generated, such as the methods of a data class. */
static bool is_generated_source(const struct load_object *object)
{
    const char *path = object->identity->path;
    const bool is_typed =
        strstr(path, "input-") || strstr(path, "<stdin") ||
        (strcmp(path, "<string>") == 0 && has_code_in_command(object->stream->command));
    return object->is_source && *path == '<' && !is_typed;
}

/* The program that was run is the user's subject, wherever it is installed. */
static enum origin origin_of_object(const struct load_object *object)
{
    static const char *const standard[] = {
        "libc.so",   "libc-2.", "libpthread", "ld-linux",       "ld-2.",     "ld-musl",
        "libm.so",   "libm-2.", "libdl.so",   "librt.so",       "libgcc_s",  "libstdc++",
        "libc++",    "libstd-", "libjvm.so",  "libgfortran.so", "libjli.so", "libjava.so",
        "libnio.so", "libgomp", "libomp.so",  "libstacktally",  NULL};
    const enum mapping_kind kind = object->identity->kind;
    if (kind == MAPPING_VDSO || kind == MAPPING_KERNEL || object->is_runtime ||
        is_standard_module(object->identity->path) ||
        (!object->is_source && text_has_any_prefix(object->name, standard)))
        return ORIGIN_STANDARD;
    return is_generated_source(object) ||
                   (strstr(object->name, ".so") && object_is_installed(object))
               ? ORIGIN_DEPENDENCY
               : ORIGIN_OWN;
}

static enum origin origin_of_path(const struct load_object *object, const char *path)
{
    static const char *const standard[] = {
        "/usr/include/", "/include/c++/",     "/lib/gcc/",          "/lib/clang/",
        "/rust/deps/",   "library/core/src/", "library/alloc/src/", "library/std/src/",
        "/rustlib/src/", "/libstdc++-v3/",    "/libgcc/",           "/sysdeps/",
        "/glibc-2.",     "/usr/src/rustc-",   "<autogenerated>",    NULL};
    if (g_str_has_prefix(path, "/rustc/") || has_any_part(path, standard))
        return ORIGIN_STANDARD;
    const bool is_go_module = g_str_has_suffix(path, ".go") && strstr(path, "@v");
    return is_go_module || is_in_package(object, path) ? ORIGIN_DEPENDENCY : ORIGIN_OWN;
}

/* Go's own sources may be anywhere, but only its own packages have these names. Its assembly
 * routines have no package. */
static bool is_in_go_library(const char *name, const char *path)
{
    static const char packages[] =
        " archive bufio bytes cmp compress container context crypto database debug embed encoding"
        " errors expvar flag fmt go hash html image index internal io iter log maps math mime net"
        " os path plugin reflect regexp runtime slices sort strconv strings sync syscall testing"
        " text time type unicode unique vendor weak ";
    if (!g_str_has_suffix(path, ".go") && !g_str_has_suffix(path, ".s"))
        return false;
    const bool has_folder = name[strcspn(name, "/([")] == '/';
    g_autofree char *first =
        g_strdup_printf(" %.*s ", (int)strcspn(name, has_folder ? "/" : ".:"), name);
    return strchr(name, '.') ? strstr(packages, first) != NULL
                             : strstr(path, "runtime/") || strstr(path, "internal/");
}

static enum origin origin_of_method(const char *name)
{
    static const char *const standard[] = {"java.",   "javax.", "jdk.",     "sun.", "com.sun.",
                                           "kotlin.", "scala.", "clojure.", NULL};
    static const char *const frameworks[] = {"org.apache.",
                                             "org.springframework.",
                                             "org.hibernate.",
                                             "org.eclipse.",
                                             "org.junit.",
                                             "org.slf4j.",
                                             "org.openjdk.",
                                             "ch.qos.",
                                             "io.netty.",
                                             "com.fasterxml.",
                                             "com.google.common.",
                                             "com.google.gson.",
                                             "com.google.protobuf.",
                                             "jakarta.",
                                             NULL};
    return text_has_any_prefix(name, standard)     ? ORIGIN_STANDARD
           : text_has_any_prefix(name, frameworks) ? ORIGIN_DEPENDENCY
                                                   : ORIGIN_OWN;
}

/* For code without a source: templates and static libraries that were linked into the program. */
static bool has_standard_name(const struct function *function)
{
    static const char *const symbols[] = {
        "_ZSt",  "_ZNSt",  "_ZNKSt", "_ZZNSt",          "_ZZNKSt",          "_ZNSa",
        "_ZNSs", "_ZNKSs", "_ZNSo",  "_ZNSi",           "_ZN9__gnu_cxx",    "_ZNK9__gnu_cxx",
        "_Znw",  "_Zna",   "_Zd",    "_ZN10__cxxabiv1", "_ZNK10__cxxabiv1", NULL};
    static const char *const names[] = {"std::", "__",        "_IO_",  "_int_",
                                        "_dl_",  "_Unwind_",  "_itoa", "pthread_",
                                        "uw_",   "sysmalloc", NULL};
    static const char *const crates[] = {"core::", "alloc::", "hashbrown::", NULL};
    static const char functions[] =
        " _start start_thread clone clone3 malloc calloc realloc free cfree malloc_consolidate"
        " memalign aligned_alloc posix_memalign strdup strndup memcpy memmove memset memcmp memchr"
        " strlen strcmp strchr qsort qsort_r printf fprintf snprintf vfprintf fwrite fread fflush"
        " read write ";
    const char *symbol = function->symbol ? function->symbol->name : NULL;
    const char *name = function->name + strspn(function->name, "<&"); /* <Type as Trait>::f */
    const char *trait = *function->name == '<' ? strstr(name, " as ") : NULL;
    const char *scope = strstr(name, "::");
    if (trait && scope > trait) /* for a type such as str or T, which has no path */
        name = trait + strlen(" as ");
    g_autofree char *word = g_strdup_printf(" %s ", function->name);
    return (symbol && text_has_any_prefix(symbol, symbols)) ||
           (symbol && is_rust_symbol(symbol) && text_has_any_prefix(name, crates)) ||
           strstr(functions, word) ||
           (text_has_any_prefix(name, names) && !strstr(name, "_MOD_")); /* Fortran's modules */
}

/* Linkers name a unit after its object file only where that has lost the name of its source, as
 * those in the system's archives have. */
static bool is_system_unit(const struct symbol *symbol)
{
    const char *name = symbol->unit.name;
    const bool is_from_lto =
        strstr(name, ".lto.") || strstr(name, ".ltrans") || strcmp(name, "ld-temp.o") == 0;
    return !is_from_lto && (g_str_has_suffix(name, ".o") || g_str_has_suffix(name, ".o)"));
}

/* Whether the nearest function on that side that tells its unit is the system's. */
static bool has_system_neighbour(struct load_object *object, const struct symbol *symbol,
                                 bool is_after)
{
    enum { FARTHEST = 256 };
    for (int i = 0; i < FARTHEST && symbol->start && symbol->end != UINT64_MAX; i++) {
        symbol = load_object_function(object, is_after ? symbol->end : symbol->start - 1);
        if (symbol->unit.number && *symbol->unit.name)
            return is_system_unit(symbol);
    }
    return false;
}

/* In a static link. Only local symbols have units, and gcc puts main among others' start-up code.
 */
static bool is_linked_from_system(const struct function *function)
{
    const struct symbol *symbol = function->symbol;
    struct load_object *object = function->object;
    if (!symbol || !object->file || strstr(object->name, ".so") ||
        strcmp(function->name, "main") == 0 || elf_file_section(object->file, ".interp", NULL))
        return false;
    return symbol->unit.number && *symbol->unit.name
               ? is_system_unit(symbol)
               : has_system_neighbour(object, symbol, false) &&
                     has_system_neighbour(object, symbol, true);
}

struct search {
    GHashTable *by_file, *by_object; /* what each says of the origin */
};

static enum origin guess(struct search *search, const struct function *function,
                         const struct source_file *file)
{
    const struct load_object *object = function->object;
    if (!g_hash_table_contains(search->by_object, object))
        g_hash_table_insert(search->by_object, (void *)object,
                            GINT_TO_POINTER(origin_of_object(object)));
    if (file && !g_hash_table_contains(search->by_file, file))
        g_hash_table_insert(search->by_file, (void *)file,
                            GINT_TO_POINTER(origin_of_path(object, file->path)));
    const enum origin of_object = GPOINTER_TO_INT(g_hash_table_lookup(search->by_object, object));
    enum origin of_code = file ? GPOINTER_TO_INT(g_hash_table_lookup(search->by_file, file))
                          : has_standard_name(function) ? ORIGIN_STANDARD
                                                        : ORIGIN_OWN;
    if (!file && MIN(of_object, of_code) == ORIGIN_OWN && !object_is_installed(object) &&
        is_linked_from_system(function))
        of_code = ORIGIN_STANDARD;
    if (file && is_in_go_library(function->name, file->path))
        of_code = ORIGIN_STANDARD;
    if (function->parameters)
        of_code = MIN(of_code, origin_of_method(function->name));
    return MIN(of_object, of_code);
}

/* Whole components, anywhere in the path unless the item starts at the root or at "./". */
static bool matches_path(const char *item, const struct load_object *object, const char *path)
{
    const bool is_placed = g_path_is_absolute(item) || strcmp(item, ".") == 0 ||
                           g_str_has_prefix(item, "./") || g_str_has_prefix(item, "../");
    const char *base =
        object->directory && g_path_is_absolute(object->directory) ? object->directory : "/";
    g_autofree char *wanted = g_canonicalize_filename(item, is_placed ? base : "/");
    g_autofree char *pattern =
        g_strconcat(is_placed ? "" : "*", wanted[1] ? wanted : "", "/*", NULL);
    g_autofree char *whole = g_canonicalize_filename(path, base),
                    *ended = g_strconcat(whole, "/", NULL);
    return g_pattern_match_simple(pattern, ended);
}

static const char *without_sign(const char *item)
{
    return item + (*item == '+' || *item == '-');
}

/* Standard code must be asked for by its own object, package or folder. It does not come along with
 * a wildcard, a relative path, or the object that it was compiled into. */
static bool matches(const char *item, const struct function *function,
                    const struct source_file *file)
{
    const struct load_object *object = function->object;
    const char after = g_str_has_prefix(function->name, item) ? function->name[strlen(item)] : ' ';
    if (strchr(".:/", after) || strcmp(function->brief_name, item) == 0)
        return true; /* the function, or its package, crate or namespace */
    const bool is_in_standard_object = origin_of_object(object) == ORIGIN_STANDARD;
    const bool is_standard =
        is_in_standard_object || (file ? origin_of_path(object, file->path) == ORIGIN_STANDARD ||
                                             is_in_go_library(function->name, file->path)
                                       : has_standard_name(function));
    const bool is_sweeping = strchr(item, '*') || *item == '.';
    const bool is_placed = file && (g_path_is_absolute(file->path) || !object_is_installed(object));
    if (file && !(is_sweeping && (is_standard || !is_placed)) &&
        matches_path(item, object, file->path))
        return true;
    return (is_in_standard_object || !is_standard) &&
           (load_object_is_named(object, item) ||
            matches_path(item, object, object->identity->path));
}

static GStrv items_of(const char *pattern)
{
    GStrv items = g_strsplit(pattern ? pattern : "", ",", 0), end = items;
    for (char **item = items; *item; item++) {
        char *text = g_strstrip(g_steal_pointer(item));
        if (*without_sign(text))
            *end++ = text;
        else
            g_free(text);
    }
    return items;
}

/* The machine view knows no more of a function's source than the lines of its frames. */
static const struct source_file *file_of(const struct frame *frame)
{
    return frame->function->declared.file ? frame->function->declared.file : frame->place.file;
}

/* Beside own code that has lines, code without any was linked in from elsewhere. */
static void demote_lineless(const struct view *view, const struct source_file *const files[])
{
    g_autoptr(GHashTable) described = g_hash_table_new(NULL, NULL);
    struct function *const *functions = (struct function *const *)view->functions->pdata;
    for (guint i = 0; i < view->functions->len; i++)
        if (files[i] && functions[i]->origin == ORIGIN_OWN)
            g_hash_table_add(described, functions[i]->object);
    for (guint i = 0; i < view->functions->len; i++)
        if (!files[i] && functions[i]->symbol &&
            g_hash_table_contains(described, functions[i]->object))
            functions[i]->origin = MIN(functions[i]->origin, ORIGIN_DEPENDENCY);
}

/* Later items win. */
static void overrule(const struct view *view, const struct source_file *const files[],
                     const char *pattern)
{
    g_auto(GStrv) items = items_of(pattern);
    bool replaces_guess = false;
    for (char **item = items; *item; item++)
        replaces_guess |= without_sign(*item) == *item;
    for (guint i = 0; i < view->functions->len && *items; i++) {
        struct function *function = view->functions->pdata[i];
        bool is_own = function->origin == ORIGIN_OWN && !replaces_guess;
        for (char **item = items; *item && function->object; item++)
            if (matches(without_sign(*item), function, files[i]))
                is_own = **item != '-';
        function->origin = is_own ? ORIGIN_OWN : MIN(function->origin, ORIGIN_DEPENDENCY);
    }
}

void find_origins(struct view *view, const char *pattern)
{
    g_autoptr(GHashTable) by_file = g_hash_table_new(NULL, NULL),
                          by_object = g_hash_table_new(NULL, NULL);
    struct search search = {by_file, by_object};
    g_autofree const struct source_file **files =
        g_new0(const struct source_file *, view->functions->len);
    g_autofree bool *is_judged = g_new0(bool, view->functions->len);
    for (guint i = 0; i < view->frames->len; i++) {
        const struct frame *frame = view_frame(view, i);
        const uint32_t number = frame->function->number;
        struct function *function = view->functions->pdata[number];
        const struct source_file *file = file_of(frame);
        if (!function->object || (is_judged[number] && (!file || file == files[number])))
            continue;
        const enum origin origin = guess(&search, function, file);
        if (!files[number] || origin > function->origin) {
            function->origin = origin;
            files[number] = file;
        }
        is_judged[number] = true;
    }
    demote_lineless(view, files);
    disown_implicit_functions(view);
    overrule(view, files, pattern);
}

char *unmatched_own_item(const struct view *view, const char *pattern)
{
    g_auto(GStrv) items = items_of(pattern);
    for (char **item = items; *item; item++) {
        bool is_matched = false;
        const struct function *last = NULL;
        for (guint i = 0; i < view->frames->len && !is_matched; i++) {
            const struct frame *frame = view_frame(view, i);
            is_matched = frame->function != last && frame->function->object &&
                         matches(without_sign(*item), frame->function, file_of(frame));
            last = frame->function;
        }
        if (!is_matched)
            return g_strdup(*item);
    }
    return NULL;
}
