#include "collector/runtime/stream_file.h"

#include "collector/runtime/collect_link.h"
#include "collector/runtime/descriptors.h"
#include "collector/runtime/passing_thread.h"
#include "collector/runtime/runtime.h"

#include <errno.h>
#include <unistd.h>

static char path[PATH_MAX];
static struct kept_file kept = {.fd = -1};
static atomic_bool should_hold;
static bool is_in_spare_room; /* under the stream's lock */

static bool is_stream(int fd)
{
    return kept_file_is_intact(&(struct kept_file){fd, kept.device, kept.inode});
}

static int borrow_after(int failure)
{
    const int lent = failure == -EACCES || failure == -ENOENT || failure == -EROFS ||
                             failure == -ENOTDIR || failure == -ESTALE
                         ? collect_lend(REQUEST_STREAM, runtime.stream_number)
                         : -1;
    if (lent < 0)
        return failure;
    should_hold = true;
    return lent;
}

void stream_file_forget(void)
{
    if (is_stream(kept.fd))
        sys_close(kept.fd);
    kept.fd = -1;
    should_hold = false;
}

int stream_file_create(void)
{
    struct chars name = chars_in(path, sizeof path);
    place_add_stream(&name, runtime.control_path, runtime.stream_number);
    /* Without our control page, it is another experiment that has taken the name. */
    int fd = name.overflowed ? -ENAMETOOLONG
                             : (int)SYS(SYS_faccessat, AT_FDCWD, runtime.control_path, F_OK);
    fd = fd < 0 ? fd : sys_open(path, O_RDWR | O_CREAT | O_EXCL);
    fd = fd < 0 ? borrow_after(fd) : fd;
    if (fd < 0)
        return -fd;
    kept = kept_file_of(fd);
    kept.fd = -1;
    stream_file_close(fd);
    return 0;
}

int stream_file_open(void)
{
    if (is_stream(kept.fd))
        return kept.fd;
    int fd = sys_open(path, O_RDWR);
    if (fd >= 0 && is_stream(fd))
        return fd;
    sys_close(fd);
    fd = borrow_after(fd < 0 ? fd : -ESTALE);
    if (fd < 0 || is_stream(fd))
        return fd;
    sys_close(fd); /* it has been removed, and made anew */
    return -ESTALE;
}

void stream_file_close(int fd)
{
    if (fd == kept.fd)
        return;
    /* A vfork child's descriptors are its own. */
    if (should_hold && !is_in_spare_room && runtime.pid == SYS(SYS_getpid)) {
        if (kept.fd >= 0)
            descriptor_forget();
        kept.fd = descriptor_keep(fd);
    }
    sys_close(fd);
}

void stream_file_with_room(void (*function)(void *), void *argument)
{
    is_in_spare_room = true;
    with_spare_descriptor(function, argument);
    is_in_spare_room = false;
}

void stream_file_hold(void)
{
    if (should_hold || !runtime_owns_process())
        return;
    const uint64_t mask = signals_block_all();
    lock_take(&runtime.stream.lock);
    should_hold = true;
    const int fd = stream_file_open();
    if (fd >= 0)
        stream_file_close(fd);
    lock_release(&runtime.stream.lock);
    signals_restore(mask);
}
