#include "collector/modules/waits/files.h"

#include "collector/modules/waits/file_names.h"
#include "collector/modules/waits/weights.h"

#include <sys/stat.h>

enum {
    CHUNK_FILES = 256,
    CHUNKS = 4096, /* for as many descriptors as Linux allows by default */
    CHECK_INTERVAL = NS_PER_MS,
    MEMORY_DEVICES = 1, /* the major number of /dev/null, /dev/zero and the like */
    EXACT_CALLS = 256,
    LARGE_CALL = 64 * 1024,
    LARGEST_POOL = 256 * 1024,
};

/* Threads may race for all but `pooled`, since the rest only steers. */
struct flow {
    _Atomic uint64_t pooled;
    uint64_t calls, total, pool_size;
};

struct file {
    _Atomic uint64_t checked_at; /* 0 while the rest is not known */
    uint64_t number, device, inode;
    bool is_storage;
    struct flow flows[DIRECTIONS];
    bool is_accepted;
};

static struct file *_Atomic chunks[CHUNKS];
static atomic_uint descriptor_limit; /* above all that have been used */
static bool has_exited;

static struct file *existing_entry(unsigned fd)
{
    struct file *chunk = chunks[fd / CHUNK_FILES];
    return chunk ? chunk + fd % CHUNK_FILES : NULL;
}

static struct file *entry_of(int descriptor)
{
    const unsigned fd = (unsigned)descriptor;
    if (!wait_measures_io() || fd >= CHUNKS * CHUNK_FILES)
        return NULL;
    for (unsigned limit = descriptor_limit;
         limit <= fd && !atomic_compare_exchange_weak(&descriptor_limit, &limit, fd + 1);)
        continue;
    if (!existing_entry(fd)) {
        const size_t size = CHUNK_FILES * sizeof(struct file);
        struct file *none = NULL, *chunk = sys_map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (chunk && !atomic_compare_exchange_strong(&chunks[fd / CHUNK_FILES], &none, chunk))
            SYS(SYS_munmap, chunk, size);
    }
    return existing_entry(fd);
}

static void flush(struct file *file)
{
    wait_record_bytes(
        (struct moved){file->number, atomic_exchange(&file->flows[READ].pooled, 0)},
        (struct moved){file->number, atomic_exchange(&file->flows[WRITTEN].pooled, 0)});
}

static void forget(struct file *file)
{
    flush(file);
    *file = (struct file){0};
}

/* Brings the entry up to date, under `number` if that is known. */
static struct file *checked(struct file *file, int fd, uint64_t now, uint64_t number)
{
    if (file->checked_at && now < file->checked_at + CHECK_INTERVAL)
        return file;
    struct stat status;
    status.st_dev = status.st_ino = status.st_rdev = status.st_mode = 0;
    if (SYS(SYS_fstat, fd, &status))
        return NULL;
    if (!file->checked_at || file->device != status.st_dev || file->inode != status.st_ino) {
        if (!runtime_owns_process()) /* a vfork child has descriptors of its own */
            return NULL;
        if (file->checked_at)
            forget(file);
        file->number = number != IO_UNKNOWN
                           ? number
                           : name_descriptor(fd, S_ISSOCK(status.st_mode), file->is_accepted);
        file->device = status.st_dev;
        file->inode = status.st_ino;
        file->is_storage = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) ||
                           (S_ISCHR(status.st_mode) && (status.st_rdev >> 8) == MEMORY_DEVICES);
    }
    file->checked_at = now;
    return file;
}

struct file *file_at(int fd)
{
    struct file *file = entry_of(fd);
    return file ? checked(file, fd, runtime_now(), IO_UNKNOWN) : NULL;
}

uint64_t file_number(const struct file *file)
{
    return file ? file->number : IO_UNKNOWN;
}

bool file_is_storage(const struct file *file)
{
    return file && file->is_storage;
}

/* A call gets whole pools only, and leaves the rest for the next. If it took all, a large call
 * would be given the bytes of the small ones before it, and never the other way round. */
static uint64_t pool(struct flow *flow, uint64_t bytes)
{
    uint64_t pooled = atomic_fetch_add(&flow->pooled, bytes) + bytes;
    const uint64_t size = flow->pool_size, share = flow->total / EXACT_CALLS;
    if (pooled < size)
        return 0;
    const uint64_t mean = share < LARGEST_POOL ? share : LARGEST_POOL;
    const uint64_t next_size = mean / 2 + weights_random() % (mean + 1) + 1;
    const uint64_t left = (pooled - size) % next_size;
    if (!atomic_compare_exchange_strong(&flow->pooled, &pooled, left))
        return 0;
    flow->pool_size = next_size;
    return pooled - left;
}

struct moved file_count(struct file *file, enum direction direction, ssize_t bytes)
{
    if (!file || bytes < 0)
        return (struct moved){IO_UNKNOWN, bytes > 0 ? (uint64_t)bytes : 0};
    struct flow *flow = &file->flows[direction];
    if (bytes == 0) /* the end of the file, so the last chance of the right stack */
        return (struct moved){file->number, flow->pooled ? atomic_exchange(&flow->pooled, 0) : 0};
    flow->total += (uint64_t)bytes;
    const bool is_exact = ++flow->calls <= EXACT_CALLS || bytes >= LARGE_CALL || has_exited;
    return (struct moved){file->number, is_exact ? (uint64_t)bytes : pool(flow, (uint64_t)bytes)};
}

struct file *file_begin_wait(struct wait *wait, const void *function, int fd, bool is_nonblocking)
{
    struct file *file = file_at(fd);
    wait_for_file(wait, function, file_number(file), is_nonblocking || file_is_storage(file));
    return file;
}

void file_end_wait(struct wait *wait, struct file *file, enum direction direction, ssize_t bytes)
{
    const uint64_t time = wait_stop(wait);
    if (!wait->is_measured)
        return;
    struct moved moved[DIRECTIONS] = {0};
    /* Another thread may have closed the descriptor meanwhile. */
    moved[direction] =
        file_count(file_number(file) == wait->subject ? file : NULL, direction, bytes);
    moved[direction].file = wait->subject;
    wait_record(wait, time, moved[READ], moved[WRITTEN]);
}

void files_forget(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd < descriptor_limit; fd++) {
        struct file *file = existing_entry(fd);
        if (!file || !(file->checked_at || file->is_accepted))
            continue;
        if (!runtime_owns_process())
            return;
        forget(file);
    }
}

void file_note_accepted(int fd)
{
    struct file *file = entry_of(fd);
    file_forget(fd);
    if (file && runtime_owns_process())
        file->is_accepted = true;
}

bool file_is_accepted(int fd)
{
    const struct file *file = (unsigned)fd < descriptor_limit ? existing_entry((unsigned)fd) : NULL;
    return file && file->is_accepted;
}

void file_note_connecting(int fd, uint64_t number)
{
    file_forget(fd);
    struct file *file = number == IO_UNKNOWN ? NULL : entry_of(fd);
    if (file)
        checked(file, fd, runtime_now(), number);
}

void files_flush(bool is_exiting)
{
    has_exited = is_exiting;
    for (unsigned fd = 0; fd < descriptor_limit; fd++)
        if (existing_entry(fd))
            flush(existing_entry(fd));
}

/* The child's stream lacks the names, and the pools are the parent's. */
void files_after_fork(void)
{
    has_exited = false; /* daemon() ends the parent first */
    for (unsigned fd = 0; fd < descriptor_limit; fd++) {
        struct file *file = existing_entry(fd);
        if (file && file->checked_at)
            *file = (struct file){.is_accepted = file->is_accepted};
    }
}
