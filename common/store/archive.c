#include "common/store/archive.h"

#include "common/elf/elf_file.h"
#include "common/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { DIGEST_LENGTH = 64 };

char *archive_path(const char *experiment, const char *folder, const char *name)
{
    return g_build_filename(experiment, ARCHIVE_FOLDER, folder, name, NULL);
}

char *archive_key(const struct file_identity *file)
{
    if (*file->build_id)
        return g_strdup(file->build_id);
    if (file->kind != MAPPING_ELF || !file->size)
        return NULL;
    g_autofree char *facts =
        g_strdup_printf("%" PRIu64 " %" PRIu64 " %s", file->size, file->modified, file->path);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, facts, -1);
}

static bool has_build_id(int fd, const char *build_id)
{
    g_autoptr(elf_file) elf = elf_file_adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    return elf && strcmp(elf->build_id, build_id) == 0;
}

static bool is_recorded_file(int fd, const struct file_identity *file)
{
    struct stat status;
    if (*file->build_id)
        return has_build_id(fd, file->build_id);
    return fstat(fd, &status) == 0 && file->size && (uint64_t)status.st_size == file->size &&
           modified_time(&status) == file->modified;
}

int copy_own_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    const int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    /* The section headers come last. */
    if (fd >= 0 && write(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) < 0) {
        close(fd);
        return -1;
    }
    return fd;
}

int open_original(const struct file_identity *file)
{
    const int fd = file->kind == MAPPING_VDSO  ? copy_own_vdso()
                   : file->kind == MAPPING_ELF ? open_regular(file->path, NULL)
                                               : -1;
    if (fd >= 0 && is_recorded_file(fd, file))
        return fd;
    close_descriptor(&fd);
    return -1;
}

/* A file without a build ID is stored under the digest of its contents, which an alias holds. */
static char *read_alias(const char *experiment, const char *key)
{
    g_autofree char *path = archive_path(experiment, "aliases", key);
    auto_close const int fd = open_regular(path, NULL);
    char digest[DIGEST_LENGTH + 1] = "";
    return fd >= 0 && read(fd, digest, DIGEST_LENGTH) == DIGEST_LENGTH &&
                   strspn(digest, "0123456789abcdef") == DIGEST_LENGTH
               ? g_strdup(digest)
               : NULL;
}

static char *digest_of(int fd)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t part[65536];
    ssize_t size;
    for (off_t at = 0; (size = pread(fd, part, sizeof part, at)) > 0; at += size)
        g_checksum_update(checksum, part, size);
    return g_strdup(g_checksum_get_string(checksum));
}

int archive_open_object(const char *experiment, const struct file_identity *file)
{
    g_autofree char *key = archive_key(file);
    g_autofree char *name = !key || *file->build_id ? g_strdup(key) : read_alias(experiment, key);
    if (!name)
        return -1;
    g_autofree char *path = archive_path(experiment, "objects", name);
    const int fd = open_regular(path, NULL);
    g_autofree char *digest = fd >= 0 && !*file->build_id ? digest_of(fd) : NULL;
    if (fd >= 0 && (digest ? strcmp(digest, name) == 0 : has_build_id(fd, name)))
        return fd;
    close_descriptor(&fd);
    return -1;
}

static bool copy_all(int from, int to)
{
    off_t offset = 0;
    ssize_t size;
    while ((size = sendfile(to, from, &offset, 1 << 30)) > 0 || (size < 0 && errno == EINTR))
        continue;
    return size == 0;
}

/* `original` is checked after the copy, since a build may be rewriting it. */
static bool store_checked(const char *path, int fd, const struct file_identity *original,
                          GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *partial = g_build_filename(folder, ".partial-XXXXXX", NULL);
    auto_close const int copy = g_mkdir_with_parents(folder, 0777)
                                    ? -1
                                    : g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0666);
    const bool is_copied = copy >= 0 && copy_all(fd, copy);
    const bool has_changed = is_copied && original && !is_recorded_file(fd, original);
    if (is_copied && !has_changed && rename(partial, path) == 0)
        return true;
    const char *cause = has_changed ? "the original has changed" : g_strerror(errno);
    if (copy >= 0)
        unlink(partial);
    return fail(error, FAILURE_INPUT, "cannot archive %s: %s", original ? original->path : path,
                cause);
}

bool archive_store(const char *path, int fd, GError **error)
{
    return store_checked(path, fd, NULL, error);
}

bool archive_store_bytes(const char *path, GBytes *bytes, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0777);
    return g_file_set_contents_full(
        path, g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes),
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0666, error);
}

static enum elf_worth worth_of(int fd)
{
    g_autoptr(elf_file) file = elf_file_adopt(fd);
    return elf_file_worth(file);
}

bool archive_store_object(const char *experiment, const struct file_identity *file, int fd,
                          GError **error)
{
    g_autofree char *key = archive_key(file);
    g_autofree char *name = *file->build_id ? g_strdup(key) : digest_of(fd);
    g_autofree char *path = archive_path(experiment, "objects", name);
    if (*file->build_id &&
        worth_of(archive_open_object(experiment, file)) >= worth_of(fcntl(fd, F_DUPFD_CLOEXEC, 0)))
        return true;
    if (!store_checked(path, fd, file, error))
        return false;
    if (*file->build_id)
        return true;
    g_autofree char *alias = archive_path(experiment, "aliases", key);
    g_autoptr(GBytes) digest = g_bytes_new(name, DIGEST_LENGTH);
    return archive_store_bytes(alias, digest, error);
}

char *archive_jit_map_path(const char *experiment, const struct stream_index *stream)
{
    g_autofree char *name = g_path_get_basename(stream->path);
    return archive_path(experiment, "maps", name);
}

/* Process IDs are reused and /tmp is shared, so the file must be the recording user's, and have
 * been written while the experiment was. Of a perf.data file, only the end is known. */
GBytes *read_live_jit_map(const char *experiment, const struct stream_index *stream)
{
    const time_t slack = 60;
    g_autofree char *path = g_strdup_printf("/tmp/perf-%" PRIu64 ".map", stream->pid);
    g_autofree char *manifest_path = g_build_filename(experiment, MANIFEST_FILE, NULL);
    const bool is_imported = strcmp(stream->file, stream->path) != 0;
    struct stat map, manifest = {0}, samples;
    if (stream->bases || stat(path, &map) || (!is_imported && stat(manifest_path, &manifest)) ||
        stat(is_imported ? experiment : stream->path, &samples) ||
        (map.st_uid != samples.st_uid && map.st_uid != 0) ||
        modified_time(&map) < modified_time(&manifest) || map.st_mtime > samples.st_mtime + slack)
        return NULL;
    return read_file(path, NULL);
}
