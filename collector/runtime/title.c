#include "collector/runtime/title.h"

#include "collector/runtime/memory.h"
#include "collector/runtime/runtime.h"
#include "common/base/chars.h"

/* A worker takes its title soon after its birth, and may then wait until it is killed. */
enum { FREE_LOOKS = 64, LOOKS_PER_DOUBLING = 8 };

static struct {
    uint64_t address; /* 0 if the arguments were not seen */
    const char *original;
    uint64_t birth;
    _Atomic uint64_t looks, next_look;
    atomic_bool is_busy; /* guards the two texts */
    char seen[MAX_TITLE_SIZE + 1], recorded[MAX_TITLE_SIZE + 1];
} title;

void title_init(const char *argument, const char *copy)
{
    title.address = (uintptr_t)argument;
    title.original = copy;
}

void title_begin(uint64_t now)
{
    title.birth = now;
    title.looks = 0;
    title.next_look = now;
    title.is_busy = false;
    *title.recorded = '\0';
}

/* The arguments lie near the end of the stack, so the next page may not exist. */
static bool read_argument(void)
{
    size_t size = MAX_TITLE_SIZE;
    if (!memory_read(title.address, title.seen, size)) {
        size = SMALLEST_PAGE - title.address % SMALLEST_PAGE;
        if (size > MAX_TITLE_SIZE || !memory_read(title.address, title.seen, size))
            return false;
    }
    title.seen[size] = '\0';
    return true;
}

void title_look(uint64_t now)
{
    if (!title.address || atomic_exchange(&title.is_busy, true))
        return;
    if (read_argument()) {
        if (chars_after(title.original, title.seen)) /* unchanged, or cut short as by dirname */
            *title.seen = '\0';
        if (!chars_equal(title.seen, title.recorded) &&
            write_process_record(&runtime.writer, title_fields(now, title.seen)))
            __builtin_memcpy(title.recorded, title.seen, sizeof title.seen);
    }
    title.is_busy = false;
}

void title_look_if_due(uint64_t now)
{
    if (now < title.next_look && title.looks >= FREE_LOOKS)
        return;
    title.looks++;
    const uint64_t interval = (now - title.birth) / LOOKS_PER_DOUBLING;
    title.next_look = now + (interval < NS_PER_SECOND ? interval : NS_PER_SECOND);
    title_look(now);
}
