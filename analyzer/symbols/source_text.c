#include "analyzer/symbols/source_text.h"

#include "analyzer/symbols/jit_table.h"
#include "analyzer/symbols/path_map.h"
#include "common/host/files.h"
#include "common/host/text.h"
#include "common/store/archive.h"
#include "common/store/readers.h"

/* A copy has lost its time, so its name says whether it was newer than the object. */
static char *archived_path(const struct load_object *object, const struct source_file *file,
                           bool is_newer)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, file->path, -1);
    g_autofree char *name = g_strconcat(object->key, "/", digest, is_newer ? ".newer" : "", NULL);
    return archive_path(object->experiment, "sources", name);
}

static GBytes *read_archived(const struct load_object *object, const struct source_file *file,
                             bool *is_newer)
{
    GBytes *bytes = NULL;
    for (int newer = 0; newer < 2 && !bytes && object->key; newer++) {
        g_autofree char *path = archived_path(object, file, newer);
        bytes = read_file(path, NULL);
        *is_newer = newer;
    }
    return bytes;
}

/* A build that hides its folder leaves paths that start at the top of its project. That is above
 * the object or, unless the object is the system's, where the recording began. */
static GPtrArray *likely_folders(const struct load_object *object)
{
    const char *path = object->companions.object_path;
    static const char *const places[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib",
                                         "/bin/",    "/sbin/",    NULL};
    const bool is_installed = text_has_any_prefix(path, places);
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    do {
        g_ptr_array_add(folders, g_path_get_dirname(path));
        path = folders->pdata[folders->len - 1];
    } while (!is_installed && strrchr(path, '/') > path);
    if (!is_installed && object->directory)
        g_ptr_array_add(folders, g_strdup(object->directory));
    return folders;
}

static bool fails_checksum(const struct source_file *file, GBytes *bytes)
{
    g_autofree char *md5 = file->md5 ? g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes) : NULL;
    return md5 && strcmp(md5, file->md5) != 0;
}

/* The folder that ".." leads out of may have been a build's, and be gone. */
static GBytes *read_in(const char *folder, const char *name, struct stat *status, char **found)
{
    g_autofree char *path = g_build_filename(folder, name, NULL),
                    *direct = g_canonicalize_filename(path, NULL);
    GBytes *bytes = read_file(path, status);
    *found = bytes ? g_steal_pointer(&path) : g_steal_pointer(&direct);
    return bytes ? bytes : read_file(*found, status);
}

/* The first that is found, unless the compiler's checksum tells that a later one is right.
 * `may_archive` may be NULL. */
static GBytes *read_original(const struct load_object *object, const struct source_file *file,
                             bool *is_newer, bool *may_archive)
{
    g_autoptr(GPtrArray) folders =
        object->source_folders ? g_ptr_array_ref(object->source_folders) : likely_folders(object);
    g_auto(GStrv) paths = path_map_apply(object->path_map, file->path);
    GBytes *best = NULL;
    bool is_settled = false;
    for (char **next = paths; *next && !best; next++) {
        const bool is_relative = !g_path_is_absolute(*next);
        for (guint i = 0; i < (is_relative ? folders->len : 1) && !is_settled; i++) {
            struct stat status;
            g_autofree char *path = NULL;
            g_autoptr(GBytes) bytes =
                read_in(is_relative ? folders->pdata[i] : "/", *next, &status, &path);
            is_settled = bytes && !fails_checksum(file, bytes);
            if (!is_settled && (!bytes || best))
                continue;
            g_clear_pointer(&best, g_bytes_unref);
            best = g_steal_pointer(&bytes);
            *is_newer =
                object->identity->modified && modified_time(&status) > object->identity->modified;
            if (may_archive)
                *may_archive = readers_may_read(object->experiment, path, &status);
        }
    }
    return best;
}

/* Compilers end a line at LF, CR LF or CR. */
static GPtrArray *split_lines(const char *text, size_t size)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    size_t start = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (start < size) {
        size_t end = start;
        while (end < size && text[end] != '\n' && text[end] != '\r')
            end++;
        g_ptr_array_add(lines, g_strndup(text + start, end - start));
        start = end + (end + 1 < size && text[end] == '\r' && text[end + 1] == '\n' ? 2 : 1);
    }
    return lines;
}

static const struct load_object *owner_of(const struct load_object *object,
                                          const struct source_file *file)
{
    return object->jit ? object->jit->object_of(file) : object;
}

struct source_text *source_text_read(const struct load_object *object,
                                     const struct source_file *file)
{
    object = owner_of(object, file);
    bool is_newer = false;
    g_autoptr(GBytes) bytes = read_archived(object, file, &is_newer);
    bytes = bytes ? bytes : read_original(object, file, &is_newer, NULL);
    if (!bytes)
        return NULL;
    struct source_text *text = g_new(struct source_text, 1);
    text->lines = split_lines(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    text->has_changed = file->md5 ? fails_checksum(file, bytes) : is_newer;
    return text;
}

void source_text_free(struct source_text *text)
{
    if (text)
        g_ptr_array_unref(text->lines);
    g_free(text);
}

bool source_text_archive(const struct load_object *object, const struct source_file *file,
                         bool *was_withheld, GError **error)
{
    object = owner_of(object, file);
    bool is_newer = false, may_archive = true;
    g_autoptr(GBytes) archived = read_archived(object, file, &is_newer);
    g_autoptr(GBytes) bytes =
        archived || !object->key ? NULL : read_original(object, file, &is_newer, &may_archive);
    if (!may_archive) {
        *was_withheld = true;
        return true;
    }
    g_autofree char *path = bytes ? archived_path(object, file, is_newer) : NULL;
    return !bytes || archive_store_bytes(path, bytes, error);
}
