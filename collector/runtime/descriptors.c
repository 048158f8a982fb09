#include "collector/runtime/descriptors.h"

#include "common/base/sys.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>

enum { MOST_KEPT = 960, SHARE_OF_LIMIT = 16 };

static atomic_int kept_count, last_budget;

void descriptors_after_fork(void)
{
    kept_count = 0;
}

int descriptor_keep(int fd)
{
    struct rlimit limit = {0};
    SYS(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    const uint64_t share = limit.rlim_cur / SHARE_OF_LIMIT;
    const int budget = share < MOST_KEPT ? (int)share : MOST_KEPT;
    last_budget = budget;
    /* Beyond select's reach if the limit allows, but no higher: the kernel's table must span it. */
    const uint64_t below_limit = limit.rlim_cur - (uint64_t)budget;
    const uint64_t lowest = below_limit < FD_SETSIZE ? below_limit : FD_SETSIZE;
    const int copy = ++kept_count <= budget ? (int)SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest) : -1;
    if (copy < 0)
        kept_count--;
    return copy < 0 ? -1 : copy;
}

bool descriptors_are_spent(void)
{
    return kept_count && kept_count >= last_budget;
}

bool descriptors_are_scarce(void)
{
    return kept_count > last_budget / 2;
}

void descriptor_forget(void)
{
    kept_count--;
}

struct kept_file kept_file_of(int fd)
{
    struct stat status = {0};
    const bool is_open = fd >= 0 && SYS(SYS_fstat, fd, &status) == 0;
    return (struct kept_file){is_open ? fd : -1, status.st_dev, status.st_ino};
}

bool kept_file_is_intact(const struct kept_file *kept)
{
    const struct kept_file now = kept_file_of(kept->fd);
    return now.fd >= 0 && now.device == kept->device && now.inode == kept->inode;
}
