#include "collector/runtime/memory.h"

#include "common/base/sys.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/uio.h>

enum { NO_SUCH_ACTION = -1 };

/* The kernel copies the new mask in before it looks at the action, so the error tells. */
bool memory_page_is_readable(uint64_t page)
{
    return page && SYS(SYS_rt_sigprocmask, NO_SUCH_ACTION, page, NULL, sizeof(uint64_t)) != -EFAULT;
}

bool memory_read(uint64_t address, void *out, size_t size)
{
    static atomic_bool is_copy_denied; /* by a container's filter, or a kernel without it */
    if (!is_copy_denied) {
        const struct iovec to = {out, size}, from = {(void *)address, size};
        const long copied = SYS(SYS_process_vm_readv, SYS(SYS_gettid), &to, 1, &from, 1, 0);
        if (copied != -ENOSYS && copied != -EPERM)
            return copied == (long)size;
        is_copy_denied = true;
    }
    if (address + size < address)
        return false;
    for (uint64_t page = address - address % SMALLEST_PAGE; page < address + size;
         page += SMALLEST_PAGE)
        if (!memory_page_is_readable(page))
            return false;
    __builtin_memcpy(out, (const void *)address, size);
    return true;
}
