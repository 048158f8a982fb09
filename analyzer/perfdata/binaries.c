#include "analyzer/perfdata/binaries.h"

#include "analyzer/symbols/kernel_names.h"
#include "analyzer/symbols/spare_copies.h"
#include "common/archive.h"
#include "common/files.h"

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

/* A compressed, piped or unfinished recording has no build IDs. The file must then have stood here,
 * unchanged, since before the recording was saved. Overlay file systems renumber inodes. */
static int open_unchanged(const struct recording *recording, const struct mapped_file *file)
{
    struct stat status;
    const int fd = open_regular(file->path, &status);
    const struct stat *saved = &recording->status;
    if (fd >= 0 && (!S_ISREG(saved->st_mode) || modified_time(&status) <= modified_time(saved)) &&
        (file->inode == status.st_ino ||
         (is_from_here(recording, false) &&
          (!S_ISREG(saved->st_mode) || status.st_ctime <= saved->st_mtime))))
        return fd;
    close_descriptor(&fd);
    return -1;
}

int open_recorded_binary(void *context, struct mapped_file *file, uint32_t pid)
{
    (void)pid;
    const struct recording *recording = context;
    if (!file->build_id_size)
        look_up_build_id(recording, file);
    if (file->kind == REGION_KERNEL)
        return -1;
    const bool is_vdso = file->kind == REGION_VDSO;
    if (!file->build_id_size)
        return !is_vdso                        ? open_unchanged(recording, file)
               : is_from_here(recording, true) ? copy_own_vdso()
                                               : -1;
    g_autofree char *build_id = hex_of(file->build_id, file->build_id_size);
    const struct file_identity identity = {is_vdso ? MAPPING_VDSO : MAPPING_ELF, file->path,
                                           build_id, 0, 0};
    const int fd = open_original(&identity);
    return fd >= 0 ? fd : open_spare_copy(&identity);
}
