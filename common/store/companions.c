#include "common/store/companions.h"

#include "common/store/archive.h"

#include <inttypes.h>
#include <libdeflate.h>

#define DEBUG_ROOT "/usr/lib/debug"

static void free_companion(void *element)
{
    struct companion *companion = element;
    elf_file_close(companion->file);
    g_free(companion->archive_path);
    g_free(companion);
}

void companions_init(struct companions *companions, const char *experiment, const char *object_path,
                     const char *key)
{
    *companions = (struct companions){
        experiment, object_path, key, "", NULL, g_ptr_array_new_with_free_func(free_companion)};
}

void companions_clear(struct companions *companions)
{
    g_ptr_array_unref(companions->opened);
}

/* Tries the archive's `name`, then each of `paths`. */
static const struct elf_file *open_first(struct companions *companions, const char *name,
                                         const GPtrArray *paths, companion_check *belongs,
                                         const void *expected)
{
    g_autofree char *archived = archive_path(companions->experiment, "debug", name);
    for (guint i = 0; i <= paths->len; i++) {
        g_autofree char *path =
            i ? g_strconcat(companions->root, paths->pdata[i - 1], NULL) : g_strdup(archived);
        g_autoptr(elf_file) file = elf_file_open(path);
        if (!file || !belongs(file, expected))
            continue;
        struct companion *companion = g_new(struct companion, 1);
        *companion = (struct companion){g_steal_pointer(&file), g_steal_pointer(&archived), i == 0};
        g_ptr_array_add(companions->opened, companion);
        return companion->file;
    }
    return NULL;
}

static bool has_build_id(const struct elf_file *candidate, const void *build_id)
{
    return strcmp(candidate->build_id, build_id) == 0;
}

/* A debug link may name the stripped file itself. */
static bool is_debug_file(const struct elf_file *candidate, const void *build_id)
{
    return has_build_id(candidate, build_id) && (elf_file_section(candidate, ".symtab", NULL) ||
                                                 elf_file_section(candidate, ".debug_info", NULL));
}

static bool has_checksum(const struct elf_file *candidate, const void *checksum)
{
    return libdeflate_crc32(0, candidate->contents.bytes, candidate->contents.size) ==
           *(const uint64_t *)checksum;
}

char *companions_path_by_build_id(const char *build_id)
{
    return g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
}

static GPtrArray *paths_by_build_id(const char *build_id)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (strlen(build_id) > 2)
        g_ptr_array_add(paths, companions_path_by_build_id(build_id));
    return paths;
}

static const struct elf_file *open_or_fetch(struct companions *companions, const char *build_id,
                                            GPtrArray *paths, companion_check *belongs)
{
    const struct elf_file *file = open_first(companions, build_id, paths, belongs, build_id);
    char *fetched = !file && companions->fetch ? companions->fetch(build_id) : NULL;
    if (!fetched)
        return file;
    g_ptr_array_insert(paths, 0, fetched);
    return open_first(companions, build_id, paths, belongs, build_id);
}

/* Both kinds of link are a file name, its terminator, and then a check. */
static const char *read_link(const struct elf_file *file, const char *section, struct cursor *check)
{
    const struct span link = file ? elf_file_section_span(file, section) : (struct span){0};
    const uint8_t *end = link.size ? memchr(link.bytes, 0, link.size) : NULL;
    if (end)
        *check = cursor_over(end + 1, link.size - (size_t)(end + 1 - link.bytes));
    return end ? (const char *)link.bytes : NULL;
}

const struct elf_file *companions_debug_file(struct companions *companions,
                                             const struct elf_file *object, const char *build_id)
{
    g_autoptr(GPtrArray) paths = paths_by_build_id(build_id);
    g_autofree char *folder = g_path_get_dirname(companions->object_path);
    struct cursor check;
    const char *name = read_link(object, ".gnu_debuglink", &check);
    uint64_t checksum = 0;
    if (name) {
        g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, ".debug", name, NULL));
        g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, folder, name, NULL));
        cursor_take(&check, cursor_left(&check) % 4);
        checksum = cursor_fixed(&check, 4);
    }
    if (*build_id)
        return open_or_fetch(companions, build_id, paths, is_debug_file);
    return name ? open_first(companions, companions->key, paths, has_checksum, &checksum) : NULL;
}

const struct elf_file *companions_shared_dwarf(struct companions *companions,
                                               const struct elf_file *file, bool *is_needed)
{
    struct cursor check;
    const char *name = read_link(file, ".gnu_debugaltlink", &check);
    *is_needed = name || elf_file_section(file, ".debug_sup", NULL);
    if (!name || !cursor_left(&check) || cursor_left(&check) > MAX_BUILD_ID_SIZE)
        return NULL;
    g_autofree char *build_id = hex_of(check.at, cursor_left(&check));
    g_autoptr(GPtrArray) paths = paths_by_build_id(build_id);
    /* A relative name starts from the file that holds it. */
    g_autofree char *descriptor = g_strdup_printf("/proc/self/fd/%d", file->fd);
    g_autofree char *holder = g_file_read_link(descriptor, NULL);
    const char *const neighbours[] = {holder ? holder : "", companions->object_path};
    for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
        g_autofree char *folder = g_path_get_dirname(neighbours[i]);
        g_ptr_array_add(paths, g_path_is_absolute(name) ? g_strdup(name)
                                                        : g_build_filename(folder, name, NULL));
    }
    return open_or_fetch(companions, build_id, paths, has_build_id);
}

const struct elf_file *companions_split_dwarf(struct companions *companions, const char *folder,
                                              const char *name, uint64_t id,
                                              companion_check *belongs)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *beside = g_path_get_dirname(companions->object_path);
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *archived = g_strdup_printf("%016" PRIx64 ".dwo", id);
    g_ptr_array_add(paths, g_path_is_absolute(name) ? g_strdup(name)
                                                    : g_build_filename(folder, name, NULL));
    g_ptr_array_add(paths, g_build_filename(beside, base, NULL));
    return open_first(companions, archived, paths, belongs, &id);
}

const struct elf_file *companions_dwarf_package(struct companions *companions, uint64_t id,
                                                companion_check *belongs)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *archived = g_strconcat(companions->key ? companions->key : "", ".dwp", NULL);
    g_ptr_array_add(paths, g_strconcat(companions->object_path, ".dwp", NULL));
    g_ptr_array_add(paths, g_strconcat(DEBUG_ROOT, companions->object_path, ".dwp", NULL));
    return open_first(companions, archived, paths, belongs, &id);
}

bool companions_archive(const struct companions *companions, GError **error)
{
    for (guint i = 0; i < companions->opened->len; i++) {
        const struct companion *companion = companions->opened->pdata[i];
        if (!companion->is_archived &&
            !archive_store(companion->archive_path, companion->file->fd, error))
            return false;
    }
    return true;
}
