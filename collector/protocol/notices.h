/* Tells collect's watcher of blocked threads which threads there are. It is part of the control
 * page. Any process may post, also in a signal handler, and none ever waits: a reader that falls a
 * whole ring behind loses the oldest. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { NOTICE_SLOTS = 2048, PAUSE_SLOTS = 1024 };

enum notice_flag {
    NOTICE_ENDS = 1 << 0,        /* else the thread begins */
    NOTICE_HAS_RUNNING = 1 << 1, /* at `time` */
    NOTICE_HAS_QUEUED = 1 << 2,
};

struct notice {
    uint32_t flags;
    uint32_t stream, number; /* as the thread's own samples have them */
    uint32_t pid, tid;
    uint32_t pid_namespace; /* the inode of the one that those are from; 0 for collect's */
    uint64_t time, running, queued;
    uint64_t wait_flag; /* the address of a byte that is set while -s or -i measures it; or 0 */
};

struct notices {
    _Atomic uint64_t posted;
    atomic_uint paused[PAUSE_SLOTS]; /* the streams whose programs have paused their recording */
    struct notice_slot {
        _Atomic uint64_t turn; /* one more than the number of its notice, once that is whole */
        struct notice notice;
    } slots[NOTICE_SLOTS];
};

static inline void notices_post(struct notices *notices, const struct notice *notice)
{
    const uint64_t number = notices->posted++;
    struct notice_slot *slot = &notices->slots[number % NOTICE_SLOTS];
    slot->turn = 0;
    slot->notice = *notice;
    slot->turn = number + 1;
}

/* False if that notice is not whole yet, or has been overwritten. */
static inline bool notices_read(const struct notices *notices, uint64_t number,
                                struct notice *notice)
{
    const struct notice_slot *slot = &notices->slots[number % NOTICE_SLOTS];
    if (slot->turn != number + 1)
        return false;
    *notice = slot->notice;
    atomic_thread_fence(memory_order_acquire);
    return slot->turn == number + 1;
}

static inline void notices_set_paused(struct notices *notices, uint32_t stream, bool is_paused)
{
    atomic_uint *slot = &notices->paused[stream % PAUSE_SLOTS];
    if (is_paused || *slot == stream)
        *slot = is_paused ? stream : 0;
}

static inline bool notices_say_paused(const struct notices *notices, uint32_t stream)
{
    return notices->paused[stream % PAUSE_SLOTS] == stream;
}
