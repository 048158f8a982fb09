#include "collector/writer/stream.h"

#include "common/base/bytes.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/uio.h>

enum {
    RECORD_HEADER_SIZE = 1 + 3, /* a type, and a length below MAX_BLOCK_SIZE / 2 */
    USUAL_MAX_BLOCK_SIZE = 32768,
    UNITS_PER_WRITE = 16,
    RETRY_WAIT = 256,
    MOST_LONE_BLOCKS = 1024,
    SMALLEST_WINDOW = 16 << 20,
};

bool chain_has_room(const struct chain *chain, size_t size)
{
    return chain->block &&
           sizeof *chain->block + chain->used + RECORD_HEADER_SIZE + size <= chain->block->size;
}

/* The last block's unused tail stays a small share of the chain. A block starts with a whole
 * stack, so it must be several times as large as one. */
static uint32_t next_block_size(const struct chain *chain, size_t needed)
{
    uint64_t size = chain->total_size / 8;
    if (size > USUAL_MAX_BLOCK_SIZE)
        size = USUAL_MAX_BLOCK_SIZE;
    const uint64_t least = sizeof(struct block_header) + 4 * (needed + RECORD_HEADER_SIZE);
    if (size < least)
        size = least;
    return (uint32_t)((size + BLOCK_UNIT - 1) / BLOCK_UNIT * BLOCK_UNIT);
}

static int write_empty_block(int fd, uint64_t offset, const struct block_header *header)
{
    static uint8_t zeros[BLOCK_UNIT];
    for (uint64_t done = 0; done < header->size;) {
        struct iovec parts[UNITS_PER_WRITE + 1];
        size_t count = 0, size = done ? 0 : sizeof *header;
        if (size)
            parts[count++] = (struct iovec){(void *)header, size};
        for (; count < COUNT_OF(parts) && done + size < header->size;
             size += parts[count++].iov_len)
            parts[count] = (struct iovec){zeros, BLOCK_UNIT - size % BLOCK_UNIT};
        const long written = SYS(SYS_pwritev, fd, parts, count, offset + done, 0);
        if (written != (long)size)
            return written < 0 ? (int)-written : ENOSPC;
        done += size;
    }
    return 0;
}

/* The one that will hold the file's next `size` bytes, or NULL. Each is as large as the file. */
static const struct stream_window *window_for(struct stream *stream, int fd, uint32_t size)
{
    const uint32_t count = stream->window_count;
    const struct stream_window *last = count ? &stream->windows[count - 1] : NULL;
    if (last && stream->size + size <= last->offset + last->size)
        return last;
    struct stream_window next = {.offset = stream->size - stream->size % stream->page_size};
    next.size = next.offset + SMALLEST_WINDOW;
    if (count == MOST_WINDOWS || !(next.start = sys_map(next.size, MAP_SHARED, fd, next.offset)))
        return NULL;
    stream->windows[count] = next;
    stream->window_count++;
    return &stream->windows[count];
}

/* The block at the end of the file. NULL on failure. */
static void *map_block(struct stream *stream, int fd, uint32_t size)
{
    const struct stream_window *window =
        stream->lone_blocks >= MOST_LONE_BLOCKS ? window_for(stream, fd, size) : NULL;
    if (window)
        return window->start + (stream->size - window->offset);
    const uint64_t lead = stream->size % stream->page_size;
    uint8_t *pages = sys_map(lead + size, MAP_SHARED, fd, stream->size - lead);
    stream->lone_blocks += pages != NULL;
    return pages ? pages + lead : NULL;
}

/* Returns 0 or an error number. */
static int add_block(struct stream *stream, enum block_kind kind, uint32_t size,
                     struct block_header **block)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (stream->size + size > limit.rlim_cur)
        return EFBIG; /* trying would raise SIGXFSZ */
    const int fd = stream->open();
    if (fd < 0)
        return -fd;

    struct block_header header = {BLOCK_MAGIC, kind, size, (uint32_t)(stream->size / BLOCK_UNIT),
                                  0};
    header.commit = (uint64_t)block_checksum_start(&header) << 32;
    int error = write_empty_block(fd, stream->size, &header);
    *block = error ? NULL : map_block(stream, fd, size);
    if (*block) {
        stream->size += size;
    } else {
        error = error ? error : ENOMEM;
        SYS(SYS_ftruncate, fd, stream->size);
    }
    stream->close(fd);
    return error;
}

static bool is_in_window(const struct stream *stream, const void *block)
{
    for (uint32_t i = 0; i < stream->window_count; i++)
        if ((uintptr_t)block - (uintptr_t)stream->windows[i].start < stream->windows[i].size)
            return true;
    return false;
}

static void unmap_block(struct block_header *block, struct stream *stream)
{
    if (!block)
        return;
    const uintptr_t lead = (uintptr_t)block % stream->page_size;
    if (is_in_window(stream, block)) { /* the file keeps what was written */
        SYS(SYS_madvise, (uintptr_t)block - lead, lead + block->size, MADV_DONTNEED);
    } else {
        SYS(SYS_munmap, (uintptr_t)block - lead, lead + block->size);
        stream->lone_blocks -= stream->lone_blocks > 0; /* it may be from before a fork */
    }
}

struct growth {
    struct stream *stream;
    enum block_kind kind;
    uint32_t size;
    struct block_header *block;
    int error;
};

static void try_growing(void *state)
{
    struct growth *growth = state;
    growth->error = add_block(growth->stream, growth->kind, growth->size, &growth->block);
}

bool chain_grow(struct chain *chain, struct stream *stream, enum block_kind kind, size_t size)
{
    struct growth growth = {stream, kind, next_block_size(chain, size), NULL, 0};
    lock_take(&stream->lock);
    if (stream->retry_wait) {
        stream->retry_wait--;
    } else {
        try_growing(&growth);
        if (growth.error == EMFILE)
            stream->with_room(try_growing, &growth);
        if (growth.error) {
            stream->error = growth.error;
            stream->retry_wait = RETRY_WAIT;
        }
    }
    lock_release(&stream->lock);
    struct block_header *const block = growth.block;
    if (!block)
        return false;
    /* In this order, a child that another thread forks meanwhile finds the chain's block mapped. */
    struct block_header *const full = chain->block;
    *chain = (struct chain){block, 0, block_checksum_start(block), chain->total_size + block->size};
    unmap_block(full, stream);
    return true;
}

void chain_append(struct chain *chain, enum record_type type, const uint8_t *payload, size_t size)
{
    uint8_t *const start = (uint8_t *)(chain->block + 1) + chain->used;
    start[0] = (uint8_t)type;
    uint8_t *const body = put_varint(start + 1, size);
    uint32_t checksum = checksum_extend(chain->checksum, start, (size_t)(body - start));
    for (size_t i = 0; i < size; i++) /* the copy is free while each product awaits the last */
        checksum = checksum_add(checksum, body[i] = payload[i]);
    chain->used += (uint32_t)(body + size - start);
    chain->checksum = checksum;
    __atomic_store_n(&chain->block->commit, (uint64_t)chain->checksum << 32 | chain->used,
                     __ATOMIC_RELEASE);
}

void chain_roll_back(struct chain *chain, uint64_t commit)
{
    chain->used = (uint32_t)commit;
    chain->checksum = (uint32_t)(commit >> 32);
    __atomic_store_n(&chain->block->commit, commit, __ATOMIC_RELEASE);
}

void chain_detach(const struct chain *chain, const struct stream *stream)
{
    if (!chain->block)
        return;
    const uintptr_t lead = (uintptr_t)chain->block % stream->page_size;
    const uint32_t size = chain->block->size;
    if (SYS(SYS_mmap, (uintptr_t)chain->block - lead, lead + size, PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) > 0)
        chain->block->size = size;
}

void chain_release(struct chain *chain, struct stream *stream)
{
    unmap_block(chain->block, stream);
    *chain = (struct chain){0};
}
