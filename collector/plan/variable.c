#include "collector/plan/variable.h"

#include "common/base/chars.h"
#include "common/elf/elf_file.h"
#include "common/host/text.h"

#include <stdlib.h>
#include <sys/stat.h>

struct search {
    const char *name;
    char *mangled[2];  /* with external and internal linkage */
    GPtrArray *others; /* names to suggest */
    GElf_Sym best;
    bool has_match, is_ambiguous;
};

static char *mangle(const char *name, bool is_static)
{
    g_auto(GStrv) parts = g_strsplit(name, "::", -1);
    const bool is_nested = g_strv_length(parts) > 1;
    GString *mangled = g_string_new(is_nested ? "_ZN" : "_Z");
    for (char **part = parts; *part; part++)
        g_string_append_printf(mangled, "%s%zu%s", is_static && !part[1] ? "L" : "", strlen(*part),
                               *part);
    return g_string_free(g_string_append(mangled, is_nested ? "E" : ""), false);
}

static bool is_local(const GElf_Sym *symbol)
{
    return GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
}

static void consider(const GElf_Sym *symbol, const char *name, struct symbol_unit unit,
                     void *context)
{
    (void)unit;
    struct search *search = context;
    /* gcc numbers a function's static variables, as in count.0. */
    const char *rest = chars_after(name, search->name);
    if (!(rest && (!*rest || (*rest == '.' && g_ascii_isdigit(rest[1])))) &&
        strcmp(name, search->mangled[0]) != 0 && strcmp(name, search->mangled[1]) != 0) {
        if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT)
            g_ptr_array_add(search->others, g_strdup(name));
    } else if (!search->has_match || (is_local(&search->best) && !is_local(symbol))) {
        search->best = *symbol;
        search->has_match = true;
        search->is_ambiguous = false;
    } else if (is_local(&search->best) && symbol->st_value != search->best.st_value) {
        search->is_ambiguous = true;
    }
}

static char *loader_of(const struct elf_file *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_INTERP && segment.p_offset < file->contents.size)
            return g_strndup((const char *)file->contents.bytes + segment.p_offset,
                             MIN(segment.p_filesz, file->contents.size - segment.p_offset));
    return NULL;
}

/* Only the loader knows which files it will pick. Listing them runs none of their code. */
static void add_libraries(const struct elf_file *file, const char *program, GPtrArray *paths)
{
    g_autofree char *loader = loader_of(file), *real_path = realpath(program, NULL),
                    *listing = NULL;
    char *arguments[] = {loader, "--list", real_path, NULL};
    if (!loader || !g_spawn_sync(NULL, arguments, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                                 &listing, NULL, NULL, NULL))
        return;
    g_autoptr(GRegex) line =
        g_regex_new("^\t(?:.* => )?(.*/.*) \\(0x", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(line, listing, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(paths, g_match_info_fetch(match, 1));
}

static bool accept_match(const struct search *search, const char *path, struct variable *found,
                         GError **error)
{
    const int type = GELF_ST_TYPE(search->best.st_info);
    const char *problem =
        search->is_ambiguous ? "several static variables have that name; rename one"
        : type == STT_TLS    ? "it is thread-local, and only a global has one address"
        : type != STT_OBJECT && type != STT_NOTYPE ? "it is a function; name a variable"
                                                   : NULL;
    struct stat status;
    if (problem || stat(path, &status))
        return fail(error, FAILURE_USAGE, "cannot watch %s in %s: %s", search->name, path,
                    problem ? problem : "the file has gone");
    *found = (struct variable){status.st_dev, status.st_ino, search->best.st_value,
                               MAX(search->best.st_size, 1)};
    return true;
}

bool variable_find(const char *program, const char *name, struct variable *found, GError **error)
{
    g_autoptr(elf_file) main_file = elf_file_open(program);
    if (!main_file)
        return fail(
            error, FAILURE_USAGE,
            "cannot watch %s: %s is not a readable ELF file; run the binary itself, not a script",
            name, program);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *external = mangle(name, false), *internal = mangle(name, true);
    struct search search = {.name = name, .mangled = {external, internal}, .others = others};
    g_ptr_array_add(paths, g_strdup(program));
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(elf_file) file = elf_file_open(paths->pdata[i]);
        if (file)
            elf_file_visit_symbols(file, consider, &search);
        if (search.has_match)
            return accept_match(&search, paths->pdata[i], found, error);
        if (i == 0)
            add_libraries(main_file, program, paths);
    }
    const char *nearest = text_nearest(name, (const char *const *)others->pdata, others->len);
    g_autofree char *advice = nearest ? g_strdup_printf("did you mean %s?", nearest)
                                      : g_strdup("a stripped file keeps only exported names");
    return fail(
        error, FAILURE_USAGE,
        "cannot watch %s: no such variable is in %s or the libraries that it starts with; %s", name,
        program, advice);
}
