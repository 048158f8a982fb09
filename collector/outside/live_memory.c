#include "collector/outside/live_memory.h"

#include "common/base/sys.h"

#include <sys/uio.h>

enum { PAGE = 4096, MOST_PAGES = 4096, OLDEST_USED = 20 * NS_PER_MS };

struct live_page {
    uint64_t key; /* first, for g_int64_hash */
    uint64_t tried_at, read_at;
    uint8_t bytes[PAGE];
};

/* A thread's last samples are walked when it has ended, so a page that is gone serves a while. */
static const struct live_page *page_at(struct live_memory *memory, uint64_t start)
{
    const uint64_t key = start ^ mix64(memory->tid);
    struct live_page *page = memory->last && memory->last->key == key
                                 ? memory->last
                                 : g_hash_table_lookup(memory->pages, &key);
    if (!page) {
        if (g_hash_table_size(memory->pages) == MOST_PAGES)
            g_hash_table_remove_all(memory->pages);
        page = g_new0(struct live_page, 1);
        page->key = key;
        g_hash_table_add(memory->pages, page);
    }
    if (page->tried_at != memory->now &&
        process_vm_readv((pid_t)memory->tid, &(struct iovec){page->bytes, PAGE}, 1,
                         &(struct iovec){(void *)start, PAGE}, 1, 0) == PAGE)
        page->read_at = memory->now;
    page->tried_at = memory->now;
    memory->last = page;
    return memory->now - page->read_at < OLDEST_USED ? page : NULL;
}

static bool read_live(struct later_memory *later, uint64_t address, void *out, size_t size)
{
    struct live_memory *memory = (struct live_memory *)later;
    while (size) {
        const size_t offset = address % PAGE, part = MIN(size, PAGE - offset);
        const struct live_page *page = page_at(memory, address - offset);
        if (!page)
            return false;
        out = mempcpy(out, page->bytes + offset, part);
        address += part;
        size -= part;
    }
    memory->was_read = true;
    return true;
}

void live_memory_init(struct live_memory *memory)
{
    *memory = (struct live_memory){
        {read_live}, .pages = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
}

void live_memory_clear(struct live_memory *memory)
{
    g_hash_table_unref(memory->pages);
}
