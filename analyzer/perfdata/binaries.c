#include "analyzer/perfdata/binaries.h"

#include "analyzer/symbols/kernel_names.h"
#include "analyzer/symbols/path_map.h"
#include "analyzer/symbols/spare_copies.h"
#include "common/host/files.h"
#include "common/host/text.h"
#include "common/store/archive.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

static bool is_from_here(const struct recording *recording, bool with_same_kernel)
{
    struct utsname here = {0};
    uname(&here);
    return g_strcmp0(recording->host, here.nodename) == 0 &&
           (!with_same_kernel || g_strcmp0(recording->kernel, here.release) == 0);
}

static void look_up_build_id(const struct recording *recording, struct mapped_file *file)
{
    const bool is_kernel = file->kind == REGION_KERNEL;
    GBytes *id = g_hash_table_lookup(
        recording->build_ids,
        is_kernel && g_str_has_prefix(file->path, KERNEL_NAME) ? KERNEL_NAME : file->path);
    g_autofree char *running = is_kernel && !id && is_from_here(recording, true)
                                   ? running_kernel_build_id(file->path)
                                   : NULL;
    if (running)
        file->build_id_size = bytes_of_hex(running, file->build_id, sizeof file->build_id);
    if (id && g_bytes_get_size(id)) {
        file->build_id_size = g_bytes_get_size(id);
        memcpy(file->build_id, g_bytes_get_data(id, NULL), file->build_id_size);
    }
}

/* A linker's new file often gets the inode of the one that it replaces, but not its generation. */
static bool is_same_inode(int fd, const struct stat *status, const struct mapped_file *file)
{
    long generation = 0;
    return file->inode == status->st_ino &&
           (!file->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
            (uint32_t)generation == (uint32_t)file->generation);
}

static bool may_be_renumbered(int fd, const struct mapped_file *file)
{
    struct statfs system;
    return !file->inode || (fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC);
}

/* A compressed, piped or unfinished recording has no build IDs. The file must then have stood here,
 * unchanged, since before the recording was saved. That time is too late if it has been copied. */
static int open_unchanged(const struct recording *recording, const struct mapped_file *file)
{
    struct stat status;
    const int fd = open_regular(file->path, &status);
    const struct stat *saved = &recording->status;
    const bool has_time = S_ISREG(saved->st_mode);
    if (fd >= 0 && (!has_time || modified_time(&status) <= modified_time(saved))) {
        if (is_same_inode(fd, &status, file))
            return fd;
        if (may_be_renumbered(fd, file) && is_from_here(recording, false) &&
            (!has_time || status.st_ctime <= saved->st_mtime)) {
            texts_add_once(
                recording->warnings,
                "it has no build IDs, so binaries were taken by their paths, and one that "
                "has been rebuilt gives wrong names; 'perf record --buildid-mmap' keeps them");
            return fd;
        }
    }
    close_descriptor(&fd);
    return -1;
}

int open_recorded_binary(void *context, struct mapped_file *file, uint32_t pid)
{
    (void)pid;
    const struct recording *recording = context;
    if (!file->build_id_size)
        look_up_build_id(recording, file);
    if (g_str_has_prefix(file->path, KERNEL_NAME) && is_from_here(recording, true))
        kernel_names_prepare();
    if (file->kind == REGION_KERNEL)
        return -1;
    const bool is_vdso = file->kind == REGION_VDSO;
    g_autofree char *build_id = hex_of(file->build_id, file->build_id_size);
    struct file_identity identity = {is_vdso ? MAPPING_VDSO : MAPPING_ELF, NULL, build_id, 0, 0};
    g_auto(GStrv) paths = path_map_apply(recording->path_map, file->path);
    int fd = -1;
    for (char **path = paths; *path && fd < 0; path++) {
        identity.path = *path;
        const bool is_vouched_for = path[1];
        fd = *build_id                       ? open_original(&identity)
             : is_vouched_for                ? open_regular(*path, NULL)
             : !is_vdso                      ? open_unchanged(recording, file)
             : is_from_here(recording, true) ? copy_own_vdso()
                                             : -1;
        if (fd >= 0 && !*build_id && is_vouched_for)
            texts_add_once(recording->warnings,
                           "%s has no recorded build ID, so nothing shows that %s is the same file",
                           file->path, *path);
    }
    return fd >= 0 ? fd : open_spare_copy(&identity);
}
