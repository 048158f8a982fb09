/* A reader of the memory of the process that it runs in. */
#pragma once

#include "collector/runtime/memory.h"
#include "common/python/reader.h"

static inline bool read_own_memory(struct reader *reader, uint64_t address, void *out, size_t size)
{
    (void)reader;
    return memory_read(address, out, size);
}

/* `copy` may be NULL if it makes no view with CARE_COPY. */
static inline struct reader own_reader(enum care care, uint8_t *copy)
{
    return (struct reader){care, read_own_memory, memory_page_is_readable, .copy = copy};
}
