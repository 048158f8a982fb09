#include "collector/tracer/output.h"

#include "collector/protocol/control.h"
#include "collector/protocol/rank.h"
#include "collector/protocol/tracer_protocol.h"
#include "collector/tracer/internals.h"
#include "common/base/chars.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/uio.h>

_Static_assert(NOTE_KINDS <= 64, "a bit for each");

static struct control *control;
static struct stream stream;
static struct process_writer writer;
static struct chain side_chains[BLOCK_KINDS];
static int stream_fd = -1;
static uint32_t stream_number, process_number;
static bool is_recording;
static uint64_t noted;

uint64_t output_now(void)
{
    return sys_clock(CLOCK_MONOTONIC);
}

bool output_is_recording(void)
{
    return is_recording;
}

uint32_t output_process(void)
{
    return process_number;
}

struct process_writer *output_process_writer(void)
{
    return &writer;
}

void output_note(enum note note, int error)
{
    if (noted >> note & 1 || !control)
        return;
    noted |= UINT64_C(1) << note;
    if (!is_recording || !write_note(&writer, note, error))
        control->notes[note] = (uint64_t)error + 1;
}

static bool cannot_write(int error)
{
    output_note(NOTE_CANNOT_WRITE, error);
    return false;
}

/* Each step of a checksum waits for the one before, so several take no longer than one. */
static void commit_together(struct block_header *headers, const struct block_contents *blocks,
                            size_t count)
{
    uint32_t sums[BLOCKS_AT_ONCE];
    size_t common = count == BLOCKS_AT_ONCE ? SIZE_MAX : 0;
    for (size_t i = 0; i < count; i++) {
        sums[i] = block_checksum_start(&headers[i]);
        common = VG_MIN(common, blocks[i].size);
    }
    if (common) {
        uint32_t a = sums[0], b = sums[1], c = sums[2], d = sums[3];
        for (size_t at = 0; at < common; at++) {
            a = checksum_extend(a, blocks[0].records + at, 1);
            b = checksum_extend(b, blocks[1].records + at, 1);
            c = checksum_extend(c, blocks[2].records + at, 1);
            d = checksum_extend(d, blocks[3].records + at, 1);
            __asm__("" : "+r"(a)); /* as a vector, they would take longer */
        }
        sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t sum =
            checksum_extend(sums[i], blocks[i].records + common, blocks[i].size - common);
        headers[i].commit = (uint64_t)sum << 32 | blocks[i].size;
    }
}

bool output_blocks(enum block_kind kind, const struct block_contents *blocks, size_t count)
{
    static const uint8_t zeros[BLOCK_UNIT];
    if (!is_recording || !count)
        return is_recording;
    struct block_header headers[BLOCKS_AT_ONCE];
    struct iovec parts[3 * BLOCKS_AT_ONCE];
    size_t whole = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t used = sizeof *headers + blocks[i].size, size = VG_ROUNDUP(used, BLOCK_UNIT);
        headers[i] = (struct block_header){BLOCK_MAGIC, kind, (uint32_t)size,
                                           (uint32_t)((stream.size + whole) / BLOCK_UNIT), 0};
        parts[3 * i] = (struct iovec){&headers[i], sizeof *headers};
        parts[3 * i + 1] = (struct iovec){(void *)blocks[i].records, blocks[i].size};
        parts[3 * i + 2] = (struct iovec){(void *)zeros, size - used};
        whole += size;
    }
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    SYS(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (stream.size + whole > limit.rlim_cur)
        return cannot_write(EFBIG); /* trying would raise SIGXFSZ */
    commit_together(headers, blocks, count);
    const long written = SYS(SYS_pwritev, stream_fd, parts, 3 * count, stream.size, 0);
    if (written != (long)whole) {
        SYS(SYS_ftruncate, stream_fd, stream.size);
        return cannot_write(written < 0 ? (int)-written : ENOSPC);
    }
    stream.size += whole;
    return true;
}

bool output_has_room(enum block_kind kind, size_t size)
{
    return chain_has_room(&side_chains[kind], size);
}

bool output_begin_block(enum block_kind kind, size_t size)
{
    return is_recording &&
           (chain_grow(&side_chains[kind], &stream, kind, size) || cannot_write(stream.error));
}

bool output_record(enum block_kind kind, uint8_t type, const void *payload, size_t size)
{
    if (!output_has_room(kind, size) && !output_begin_block(kind, size))
        return false;
    chain_append(&side_chains[kind], type, payload, size);
    return true;
}

void output_announce(void)
{
    if (!is_recording)
        return;
    control->has_news[stream_number % NEWS_SLOTS] = true;
    if (atomic_exchange(&control->news_futex, NEWS_POSTED) == NEWS_AWAITED)
        SYS(SYS_futex, &control->news_futex, FUTEX_WAKE, 1);
}

bool output_claim_trace(size_t size, uint64_t limit)
{
    if (atomic_fetch_add(&control->trace_bytes, size) + size <= limit)
        return true;
    control->limit_futex |= LIMIT_OF_TRACE;
    SYS(SYS_futex, &control->limit_futex, FUTEX_WAKE, 1);
    return false;
}

void output_log(const char *format, ...)
{
    char line[MAX_RECORD_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    VG_(vsnprintf)(line, sizeof line, format, arguments);
    va_end(arguments);
    const size_t length = chars_length(line);
    line[length] = '\n';
    VG_(write)(VG_(log_output_sink).fd, line, (Int)length + 1);
}

static int open_stream(void)
{
    return stream_fd;
}

static void leave_open(int fd)
{
    (void)fd;
}

/* Returns a descriptor or a negative error. */
static int open_hidden(const char *path, int flags)
{
    const int fd = sys_open(path, flags);
    return fd < 0 ? fd : VG_(safe_fd)(fd);
}

static size_t describe_command(char command[MAX_COMMAND_SIZE])
{
    size_t size = 0;
    for (Word i = -1; i < VG_(sizeXA)(VG_(args_for_client)); i++) {
        const char *word =
            i < 0 ? VG_(args_the_exename) : *(char **)VG_(indexXA)(VG_(args_for_client), i);
        const size_t needed = chars_length(word) + 1;
        if (needed > MAX_COMMAND_SIZE - size)
            break;
        VG_(memcpy)(command + size, word, needed);
        size += needed;
    }
    return size;
}

static const char *own_control_path;

static void begin_stream(uint32_t process)
{
    char path[PATH_MAX], command[MAX_COMMAND_SIZE];
    stream_number = ++control->stream_count;
    process_number = process ? process : stream_number;
    struct chars name = chars_in(path, sizeof path);
    place_add_stream(&name, own_control_path, stream_number);
    stream_fd = open_hidden(path, O_RDWR | O_CREAT | O_EXCL);
    stream = (struct stream){.open = open_stream, .close = leave_open, .page_size = VKI_PAGE_SIZE};
    writer.stream = &stream;
    writer.serial = noted = 0;
    const struct process_start start = {
        output_now(), process_number,           (uint64_t)VG_(getpid)(), (uint64_t)VG_(getppid)(),
        command,      describe_command(command)};
    is_recording = stream_fd >= 0 && write_start(&writer, &start);
    if (!is_recording)
        output_note(NOTE_NO_STREAM, stream_fd < 0 ? -stream_fd : stream.error);
}

/* What is mapped behind Valgrind's back lands above the addresses that it manages. */
void output_start(const char *control_path, uint32_t process)
{
    const int fd = sys_open(control_path, O_RDWR);
    if (fd >= 0 && SYS(SYS_lseek, fd, 0, SEEK_END) >= UNWATCHED_CONTROL_SIZE)
        control = sys_map(sizeof *control, MAP_SHARED, fd, 0);
    sys_close(fd);
    if (!control || control->revision != CONTROL_REVISION) {
        control = NULL;
        return;
    }
    char path[PATH_MAX];
    struct chars name = chars_in(path, sizeof path);
    place_add_run_file(&name, control_path, TRACER_LOG_SUFFIX);
    own_control_path = control_path;
    const int log = open_hidden(path, O_WRONLY | O_CREAT | O_APPEND);
    if (log >= 0)
        VG_(log_output_sink).fd = log;
    begin_stream(process);
    const struct rank rank = rank_in(VG_(client_envp));
    if (is_recording && rank.count)
        write_rank(&writer, rank.number, rank.count);
}

void output_after_fork(void)
{
    for (size_t i = 0; i < COUNT_OF(writer.copies); i++)
        chain_release(&writer.copies[i], &stream);
    for (size_t i = 0; i < COUNT_OF(side_chains); i++)
        chain_release(&side_chains[i], &stream);
    sys_close(stream_fd);
    stream_fd = -1;
    is_recording = false;
    if (control && control->follows_children)
        begin_stream(0);
    else
        control = NULL;
}

void output_end(enum end_reason reason)
{
    if (is_recording)
        write_end(&writer, reason, output_now(), sys_clock(CLOCK_PROCESS_CPUTIME_ID));
}
