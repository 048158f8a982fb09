#include "analyzer/symbols/source_text.h"

#include "analyzer/symbols/path_map.h"
#include "common/archive.h"
#include "common/files.h"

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

/* A relative path is from a build elsewhere, and would mean whatever is in the working directory.
 */
static GBytes *read_original(const struct load_object *object, const struct source_file *file,
                             bool *is_newer)
{
    g_autofree char *beside = g_path_get_dirname(object->companions.object_path);
    const GPtrArray *folders = object->source_folders;
    g_auto(GStrv) paths = path_map_apply(object->path_map, file->path);
    struct stat status;
    GBytes *bytes = NULL;
    for (char **next = paths; *next && !bytes; next++) {
        const bool is_relative = !g_path_is_absolute(*next);
        for (guint i = 0; i < (is_relative && folders ? folders->len : 1) && !bytes; i++) {
            g_autofree char *path = g_build_filename(!is_relative ? "/"
                                                     : folders    ? folders->pdata[i]
                                                                  : beside,
                                                     *next, NULL);
            bytes = read_file(path, &status);
        }
    }
    *is_newer =
        bytes && object->identity->modified && modified_time(&status) > object->identity->modified;
    return bytes;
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

struct source_text *source_text_read(const struct load_object *object,
                                     const struct source_file *file)
{
    bool is_newer = false;
    g_autoptr(GBytes) bytes = read_archived(object, file, &is_newer);
    bytes = bytes ? bytes : read_original(object, file, &is_newer);
    if (!bytes)
        return NULL;
    g_autofree char *md5 = file->md5 ? g_compute_checksum_for_bytes(G_CHECKSUM_MD5, bytes) : NULL;
    struct source_text *text = g_new(struct source_text, 1);
    text->lines = split_lines(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    text->has_changed = md5 ? strcmp(md5, file->md5) != 0 : is_newer;
    return text;
}

void source_text_free(struct source_text *text)
{
    if (text)
        g_ptr_array_unref(text->lines);
    g_free(text);
}

bool source_text_archive(const struct load_object *object, const struct source_file *file,
                         GError **error)
{
    bool is_newer = false;
    g_autoptr(GBytes) archived = read_archived(object, file, &is_newer);
    g_autoptr(GBytes) bytes =
        archived || !object->key ? NULL : read_original(object, file, &is_newer);
    g_autofree char *path = bytes ? archived_path(object, file, is_newer) : NULL;
    return !bytes || archive_store_bytes(path, bytes, error);
}
