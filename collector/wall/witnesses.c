#include "collector/wall/witnesses.h"

#include <string.h>
#include <sys/uio.h>

enum { BATCH = 256, LONGEST_PIECE = 512, ROOM = 32768 };

/* Checks as many as one call can fetch, and returns their number, or 0 if one has changed. */
static guint check_some(pid_t tid, const struct witness *all, guint count)
{
    struct iovec pieces[BATCH] = {0};
    uint8_t bytes[ROOM];
    size_t offsets[BATCH], piece_count = 0, size = 0;
    guint taken = 0;
    for (; taken < MIN(count, BATCH) && size + LONGEST_PIECE <= ROOM; taken++) {
        const struct witness *witness = &all[taken];
        if (!taken || witness->address - (uintptr_t)pieces[piece_count - 1].iov_base >
                          LONGEST_PIECE - sizeof witness->value)
            pieces[piece_count++] = (struct iovec){(void *)witness->address, 0};
        struct iovec *piece = &pieces[piece_count - 1];
        const size_t start = size - piece->iov_len,
                     within = witness->address - (uintptr_t)piece->iov_base;
        offsets[taken] = start + within;
        piece->iov_len = MAX(piece->iov_len, within + witness->size);
        size = start + piece->iov_len;
    }
    if (process_vm_readv(tid, &(struct iovec){bytes, size}, 1, pieces, piece_count, 0) !=
        (ssize_t)size)
        return 0;
    for (guint i = 0; i < taken; i++)
        if (memcmp(bytes + offsets[i], &all[i].value, all[i].size) != 0)
            return 0;
    return taken;
}

bool witnesses_agree(pid_t tid, const GArray *witnesses)
{
    for (guint done = 0, more; done < witnesses->len; done += more) {
        more =
            check_some(tid, &g_array_index(witnesses, struct witness, done), witnesses->len - done);
        if (!more)
            return false;
    }
    return true;
}
