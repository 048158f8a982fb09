#include "collector/runtime/loaded_files.h"

#include "collector/runtime/collect_link.h"
#include "collector/runtime/runtime.h"

enum { REMEMBERED = 256 };

static struct expected {
    _Atomic uint64_t inode;
    uint64_t device;
    int64_t size;
    struct timespec modified;
} expected[REMEMBERED];
static atomic_uint expected_count;
static atomic_bool has_pathless_file;

void loaded_files_expect(const char *path)
{
    struct stat status = {0};
    if (!runtime_is_recording() || !path || !chars_has(path, '/') ||
        SYS(SYS_newfstatat, AT_FDCWD, path, &status, 0) || !S_ISREG(status.st_mode))
        return;
    struct expected *slot = &expected[expected_count++ % REMEMBERED];
    slot->inode = 0;
    slot->device = status.st_dev;
    slot->size = status.st_size;
    slot->modified = status.st_mtim;
    slot->inode = status.st_ino;
    const int fd = sys_open(path, O_RDONLY);
    if (fd >= 0)
        collect_give_file(fd);
    sys_close(fd);
}

static bool has_inode(const char *path, uint64_t inode, struct stat *status)
{
    return SYS(SYS_newfstatat, AT_FDCWD, path, status, 0) == 0 && status->st_ino == inode;
}

bool loaded_files_status(const char *path, uint64_t inode, struct stat *status)
{
    if (has_inode(path, inode, status))
        return true;
    has_pathless_file = true;
    for (uint32_t newest = expected_count, age = 1; age <= REMEMBERED; age++) {
        const struct expected *slot = &expected[(newest - age) % REMEMBERED];
        if (slot->inode == inode) {
            *status = (struct stat){.st_dev = slot->device,
                                    .st_ino = inode,
                                    .st_size = slot->size,
                                    .st_mtim = slot->modified};
            return true;
        }
    }
    return has_inode("/proc/self/exe", inode, status);
}

void loaded_files_announce(void)
{
    const struct file_view ours = file_view_now(), collects = runtime.control->files;
    if (atomic_exchange(&has_pathless_file, false) ||
        ours.mount_namespace != collects.mount_namespace ||
        ours.root_device != collects.root_device || ours.root_inode != collects.root_inode)
        collect_ask(REQUEST_HOLD_MAPPED, 0, -1);
    runtime_announce();
}
