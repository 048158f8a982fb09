#include "collector/protocol/places.h"

#include "common/base/sys.h"
#include "common/format/format.h"

#include <sys/stat.h>

void place_add_run_file(struct chars *text, const char *control_path, const char *suffix)
{
    const size_t length = chars_length(control_path), ending = sizeof CONTROL_SUFFIX - 1;
    chars_add_part(text, control_path, length > ending ? length - ending : 0);
    chars_add(text, suffix);
}

void place_add_run_name(struct chars *text, const char *control_path)
{
    place_add_run_file(text, chars_base_name(control_path), "");
}

void place_add_stream(struct chars *text, const char *control_path, uint32_t number)
{
    chars_add_part(text, control_path, (size_t)(chars_base_name(control_path) - control_path));
    chars_add(text, "../" STREAMS_FOLDER "/");
    place_add_run_name(text, control_path);
    chars_add(text, ".");
    chars_add_number(text, number);
    chars_add(text, STREAM_SUFFIX);
}

struct file_view file_view_now(void)
{
    struct stat mounts = {0}, root = {0};
    SYS(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/mnt", &mounts, 0);
    SYS(SYS_newfstatat, AT_FDCWD, "/", &root, 0);
    return (struct file_view){mounts.st_ino, root.st_dev, root.st_ino};
}

void presence_mark(int control_fd, enum presence whose, bool is_present)
{
    const struct flock lock = {
        .l_type = is_present ? F_RDLCK : F_UNLCK, .l_start = whose, .l_len = 1};
    SYS(SYS_fcntl, control_fd, F_OFD_SETLK, &lock);
}

bool presence_is_marked(int control_fd, enum presence whose)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = whose, .l_len = 1};
    return SYS(SYS_fcntl, control_fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
