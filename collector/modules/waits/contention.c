#include "collector/modules/waits/contention.h"

#include "common/format/wait_format.h"

enum { WAITER_BITS = 16 };

struct contention contentions[1 << CONTENTION_BITS];
static atomic_bool was_used;
THREAD_LOCAL uint64_t overtaken_tags;

static uint64_t waiters_in(uint64_t account)
{
    return account % (1U << WAITER_BITS);
}

struct contention *contention_join(const void *mutex, uint64_t now)
{
    struct contention *slot = contention_slot(mutex);
    if (!was_used)
        was_used = true;
    if (!slot->account)
        slot->mutex = mutex;
    if (slot->mutex != mutex)
        return NULL;
    slot->account += 1 - (now << WAITER_BITS);
    return slot;
}

void contention_leave(struct contention *contention, uint64_t now)
{
    uint64_t account = contention->account;
    while (!atomic_compare_exchange_weak(
        &contention->account, &account,
        waiters_in(account) > 1 ? account - 1 + (now << WAITER_BITS) : 0))
        continue;
}

uint64_t contention_settle(struct contention *contention, uint64_t now)
{
    for (uint64_t account = contention->account;;) {
        const uint64_t owed = account + waiters_in(account) * ((now << WAITER_BITS) - 1);
        if ((int64_t)owed <= 0) /* a waiter read the clock after we did */
            return 0;
        if (atomic_compare_exchange_weak(&contention->account, &account, account - owed))
            return owed >> WAITER_BITS;
    }
}

void contention_after_fork(void)
{
    if (was_used)
        __builtin_memset(contentions, 0, sizeof contentions);
    was_used = false;
    overtaken_tags = 0;
}

void overtaking_end(const void *mutex)
{
    uint64_t kept = 0;
    for (unsigned i = HELD_TAGS; i--;) {
        const uint64_t tag = held_tag_at(overtaken_tags, i);
        if (tag && tag != held_tag_of((uintptr_t)mutex))
            kept = kept << HELD_TAG_BITS | tag;
    }
    overtaken_tags = kept;
}

void overtaking_begin(const void *mutex)
{
    overtaking_end(mutex); /* a recursive one is tagged once */
    overtaken_tags = (overtaken_tags << HELD_TAG_BITS | held_tag_of((uintptr_t)mutex)) %
                     (UINT64_C(1) << HELD_TAGS * HELD_TAG_BITS);
}
