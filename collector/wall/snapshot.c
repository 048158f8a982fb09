#include "collector/wall/snapshot.h"

#include <glib.h>
#include <string.h>
#include <sys/uio.h>

/* Enough for the deepest stack. Memory that leads a reader on and on must not stall the watcher. */
enum { MOST_FETCHES = 16384 };

static uint64_t page_start(uint64_t address)
{
    return address - address % SNAPSHOT_PAGE;
}

/* Into the next places, which must not wrap. Returns how many could be read, from the first on. */
static uint32_t fetch(struct snapshot *snapshot, const struct iovec *remote, uint32_t count)
{
    const uint32_t first = snapshot->fetched_pages % KEPT_PAGES;
    const struct iovec local = {snapshot->bytes[first], (size_t)count * SNAPSHOT_PAGE};
    const ssize_t size = process_vm_readv(snapshot->tid, &local, 1, remote, count, 0);
    const uint32_t readable = (uint32_t)(MAX(size, 0) / SNAPSHOT_PAGE);
    for (uint32_t i = 0; i < MAX(readable, 1); i++, snapshot->fetched_pages++)
        snapshot->pages[first + i] =
            (struct snapshot_page){(uintptr_t)remote[i].iov_base, i < readable, false};
    snapshot->fetches++;
    return readable;
}

void snapshot_begin(struct snapshot *snapshot, pid_t tid, uint64_t sp,
                    const struct page_list *foreseen)
{
    struct iovec remote[1 + MOST_FORESEEN_PAGES] = {{(void *)page_start(sp), SNAPSHOT_PAGE}};
    uint32_t count = 1;
    for (uint32_t i = 0; i < foreseen->count; i++)
        if (foreseen->starts[i] != page_start(sp))
            remote[count++] = (struct iovec){(void *)foreseen->starts[i], SNAPSHOT_PAGE};
    snapshot->tid = tid;
    snapshot->fetches = snapshot->fetched_pages = snapshot->last = 0;
    fetch(snapshot, remote, count);
}

static const uint8_t *page_at(struct snapshot *snapshot, uint64_t start)
{
    const uint32_t kept = MIN(snapshot->fetched_pages, KEPT_PAGES);
    uint32_t place = snapshot->last;
    if (snapshot->pages[place].start != start)
        for (place = 0; place < kept && snapshot->pages[place].start != start;)
            place++;
    if (place == kept) {
        if (snapshot->fetches >= MOST_FETCHES)
            return NULL;
        place = snapshot->fetched_pages % KEPT_PAGES;
        fetch(snapshot, &(struct iovec){(void *)start, SNAPSHOT_PAGE}, 1);
    }
    snapshot->last = place;
    snapshot->pages[place].was_used = true;
    return snapshot->pages[place].is_readable ? snapshot->bytes[place] : NULL;
}

bool snapshot_read(struct snapshot *snapshot, uint64_t address, void *out, size_t size)
{
    while (size) {
        const size_t offset = address % SNAPSHOT_PAGE, part = MIN(size, SNAPSHOT_PAGE - offset);
        const uint8_t *page = page_at(snapshot, page_start(address));
        if (!page)
            return false;
        out = mempcpy(out, page + offset, part);
        address += part;
        size -= part;
    }
    return true;
}

void snapshot_list_used(const struct snapshot *snapshot, struct page_list *used)
{
    used->count = 0;
    for (uint32_t i = 0; i < MIN(snapshot->fetched_pages, KEPT_PAGES); i++)
        if (snapshot->pages[i].was_used && snapshot->pages[i].is_readable &&
            used->count < MOST_FORESEEN_PAGES)
            used->starts[used->count++] = snapshot->pages[i].start;
}
