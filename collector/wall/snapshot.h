/* A process's memory, as one look at a sleeping thread reads it: each page once.
 *
 * Most sleeps are short, and a thread's next stack lies where its last one did. So the pages that
 * the last look needed are fetched first, by a single system call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { SNAPSHOT_PAGE = 4096, KEPT_PAGES = 128, MOST_FORESEEN_PAGES = 32 };

/* Zero is none. */
struct page_list {
    uint32_t count;
    uint64_t starts[MOST_FORESEEN_PAGES];
};

struct snapshot {
    pid_t tid;
    uint32_t fetches; /* the system calls made since the look began */
    uint32_t fetched_pages, last;
    struct snapshot_page {
        uint64_t start;
        bool is_readable, was_used;
    } pages[KEPT_PAGES];
    uint8_t bytes[KEPT_PAGES][SNAPSHOT_PAGE];
};

/* Forgets the last look, and fetches the page of `sp` and then those that are foreseen. */
void snapshot_begin(struct snapshot *snapshot, pid_t tid, uint64_t sp,
                    const struct page_list *foreseen);

/* False unless all of it can be read. */
bool snapshot_read(struct snapshot *snapshot, uint64_t address, void *out, size_t size);

/* What this look has read, for the next to foresee. */
void snapshot_list_used(const struct snapshot *snapshot, struct page_list *used);
