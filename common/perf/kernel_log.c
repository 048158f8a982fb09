#include "common/perf/kernel_log.h"

#include "common/host/files.h"
#include "common/host/kernel_symbols.h"
#include "common/perf/kernel_naming.h"
#include "common/store/manifest.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { FEWEST_SAMPLES = 10, FLUSHED_SIZE = 64 << 10 };

struct kernel_log {
    char *path;
    GMutex lock; /* over all that follows, until it is sealed */
    FILE *file;
    int error;
    struct kernel_encoder encoder;
    GPtrArray *chains;   /* for kernel_chains_encode */
    GHashTable *numbers; /* from each of those to its index plus one */
    uint64_t samples;
    GThread *finisher;
};

struct kernel_log *kernel_log_open(const char *experiment, const char *run_name)
{
    if (!kernel_symbols_have_addresses())
        return NULL;
    struct kernel_log *log = g_new(struct kernel_log, 1);
    *log =
        (struct kernel_log){.path = run_file_path(experiment, run_name, KERNEL_STACKS_SUFFIX),
                            .chains = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
                            .numbers = g_hash_table_new(g_bytes_hash, g_bytes_equal)};
    kernel_encoder_init(&log->encoder);
    return log;
}

static void flush(struct kernel_log *log)
{
    GByteArray *bytes = log->encoder.bytes;
    if (!log->error && !log->file && !(log->file = fopen(log->path, "wxe")))
        log->error = errno;
    if (!log->error && fwrite(bytes->data, bytes->len, 1, log->file) != 1)
        log->error = errno;
    g_byte_array_set_size(bytes, 0);
}

/* The first address is where the kernel was interrupted, and the others are return addresses. NULL
 * if the chain has no part in the kernel. */
static GBytes *kernel_part(struct cursor chain)
{
    uint64_t addresses[MAX_KERNEL_DEPTH];
    size_t depth = 0;
    if (cursor_fixed(&chain, sizeof(uint64_t)) != (uint64_t)PERF_CONTEXT_KERNEL)
        return NULL;
    for (; cursor_left(&chain) && depth < MAX_KERNEL_DEPTH; depth++) {
        const uint64_t address = cursor_fixed(&chain, sizeof address);
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            break;
        addresses[MAX_KERNEL_DEPTH - 1 - depth] = address - (depth > 0);
    }
    return depth ? g_bytes_new(addresses + MAX_KERNEL_DEPTH - depth, depth * sizeof *addresses)
                 : NULL;
}

void kernel_log_add(struct kernel_log *log, const struct perf_sample *recorded, uint64_t time,
                    const uint64_t *frames, uint32_t depth)
{
    g_autoptr(GBytes) chain = kernel_part(recorded->callchain);
    if (!chain)
        return;
    uint64_t key = recorded->tid;
    while (depth)
        key = kernel_key_add(key, frames[--depth]);
    g_mutex_lock(&log->lock);
    guint ordinal = GPOINTER_TO_UINT(g_hash_table_lookup(log->numbers, chain));
    if (!ordinal) {
        g_ptr_array_add(log->chains, g_bytes_ref(chain));
        ordinal = log->chains->len;
        g_hash_table_insert(log->numbers, chain, GUINT_TO_POINTER(ordinal));
    }
    kernel_encode_sample(&log->encoder, (struct kernel_sample){key, time, ordinal - 1});
    log->samples++;
    if (log->encoder.bytes->len >= FLUSHED_SIZE)
        flush(log);
    g_mutex_unlock(&log->lock);
}

static void *finish(void *state)
{
    struct kernel_log *log = state;
    g_autofree char *list = file_text(KERNEL_SYMBOLS_PATH);
    kernel_chains_encode(log->chains, list, &log->encoder);
    kernel_encode_end(&log->encoder);
    flush(log);
    return NULL;
}

void kernel_log_seal(struct kernel_log *log)
{
    if (log && log->samples >= FEWEST_SAMPLES &&
        !(log->finisher = g_thread_try_new("kernel names", finish, log, NULL)))
        finish(log);
}

void kernel_log_close(struct kernel_log *log)
{
    if (!log)
        return;
    if (log->finisher)
        g_thread_join(log->finisher);
    if (log->file && fclose(log->file) && !log->error)
        log->error = errno;
    if (log->file && log->error)
        unlink(log->path);
    if (log->error && log->error != ENOENT) /* a removed experiment has been reported */
        say("warning: the kernel's functions were not kept: %s", g_strerror(log->error));
    kernel_encoder_clear(&log->encoder);
    g_hash_table_unref(log->numbers);
    g_ptr_array_unref(log->chains);
    g_mutex_clear(&log->lock);
    g_free(log->path);
    g_free(log);
}
