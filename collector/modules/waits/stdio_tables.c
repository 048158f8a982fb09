#include "collector/modules/waits/stdio_tables.h"

#include "collector/modules/waits/files.h"
#include "collector/runtime/next.h"

#include <errno.h>
#include <stdio.h>

/* glibc's struct _IO_jump_t, as far as it is needed. */
struct stream_table {
    void *earlier[14];
    struct stream_calls {
        ssize_t (*read)(FILE *stream, void *data, ssize_t size);
        ssize_t (*write)(FILE *stream, const void *data, ssize_t size);
        void *seek;
        int (*close)(FILE *stream);
    } calls;
};

static struct stream_calls libc;

static ssize_t measure_read(FILE *stream, void *data, ssize_t size)
{
    return WAIT_FOR_TRANSFER(stream->_fileno, READ, false, libc.read, (stream, data, size), result);
}

static ssize_t measure_write(FILE *stream, const void *data, ssize_t size)
{
    return WAIT_FOR_TRANSFER(stream->_fileno, WRITTEN, false, libc.write, (stream, data, size),
                             result);
}

static int note_close(FILE *stream)
{
    file_forget(stream->_fileno);
    return libc.close(stream);
}

/* The kernel says so, where a store would fault. */
static bool is_writable(void **word)
{
    void *const value = *word;
    const bool can_write = SYS(SYS_rt_sigprocmask, SIG_BLOCK, NULL, word, sizeof(uint64_t)) == 0;
    if (can_write)
        *word = value;
    return can_write;
}

static int install_in(struct stream_table *table)
{
    if (!table || table->calls.read != libc.read || table->calls.write != libc.write ||
        table->calls.close != libc.close)
        return ENOTSUP;
    const uintptr_t calls = (uintptr_t)&table->calls, start = calls - calls % runtime.page_size;
    const size_t size = calls + sizeof table->calls - start;
    const bool is_protected = !is_writable(&table->calls.seek);
    const long failure = is_protected ? SYS(SYS_mprotect, start, size, PROT_READ | PROT_WRITE) : 0;
    if (failure)
        return (int)-failure;
    table->calls =
        (struct stream_calls){measure_read, measure_write, table->calls.seek, note_close};
    if (is_protected)
        SYS(SYS_mprotect, start, size, PROT_READ);
    return 0;
}

int stdio_tables_install(void)
{
    struct stream_table *narrow = original_function("_IO_file_jumps");
    if (!narrow || narrow->calls.read != original_function("_IO_file_read") ||
        narrow->calls.write != original_function("_IO_file_write"))
        return ENOTSUP;
    libc = narrow->calls;
    const int error = install_in(narrow);
    return error ? error : install_in(original_function("_IO_wfile_jumps"));
}
