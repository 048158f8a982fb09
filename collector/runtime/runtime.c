#include "collector/runtime/runtime.h"

#include "collector/protocol/environment.h"
#include "collector/protocol/rank.h"
#include "collector/runtime/collect_link.h"
#include "collector/runtime/decoder.h"
#include "collector/runtime/descriptors.h"
#include "collector/runtime/loaded_symbols.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/next.h"
#include "collector/runtime/objects.h"
#include "collector/runtime/own_cost.h"
#include "collector/runtime/passing_thread.h"
#include "collector/runtime/shell.h"
#include "collector/runtime/signal_actions.h"
#include "collector/runtime/stream_file.h"
#include "collector/runtime/thread.h"
#include "collector/runtime/title.h"
#include "common/base/chars.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

/* What atexit and its kin call. Their handlers outlast every library's destructors, and they link
 * in nothing of libc's, which would lack our marks. */
// NOLINTBEGIN
extern int __cxa_atexit(void (*handler)(void *), void *argument, void *library);
extern int __cxa_at_quick_exit(void (*handler)(void), void *library);
extern int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
                             void *library);
// NOLINTEND

struct runtime runtime;

static char command[MAX_COMMAND_SIZE];
static size_t command_size;
static struct rank rank;
static _Atomic uint64_t noted;
_Static_assert(NOTE_KINDS <= 64, "each has a bit in `noted`");

uint64_t runtime_now(void)
{
    struct timespec now;
    if (!runtime.read_clock || runtime.has_no_counter_access ||
        runtime.read_clock(CLOCK_MONOTONIC, &now))
        return sys_clock(CLOCK_MONOTONIC);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

void runtime_note(enum note note, int error)
{
    if (atomic_fetch_or(&noted, UINT64_C(1) << note) >> note & 1)
        return;
    if (!runtime_is_recording() || !write_note(&runtime.writer, note, error))
        runtime.control->notes[note] = (uint64_t)error + 1;
}

void runtime_announce(void)
{
    runtime.control->has_news[runtime.stream_number % NEWS_SLOTS] = true;
    if (atomic_exchange(&runtime.control->news_futex, NEWS_POSTED) == NEWS_AWAITED)
        SYS(SYS_futex, &runtime.control->news_futex, FUTEX_WAKE, 1);
}

void runtime_write_end(enum end_reason reason)
{
    MODULES_CALL(process_end, reason);
    title_look(runtime_now());
    write_end(&runtime.writer, reason, runtime_now(), sys_clock(CLOCK_PROCESS_CPUTIME_ID));
    thread_times_end_all(reason);
}

void runtime_before_exit(void)
{
    if (runtime_owns_process()) {
        const uint64_t mask = signals_block_all();
        thread_suspend(current_thread);
        own_cost_begin();
        counters_end_process(current_thread);
        runtime_write_end(END_EXIT);
        own_cost_end(current_thread);
        signals_restore(mask);
    }
}

void runtime_retire(void)
{
    if (runtime_is_recording() && !runtime_owns_process())
        return; /* a vfork child, whose memory is its parent's */
    runtime_note(NOTE_CONFINED, 0);
    runtime_before_exit();
    *runtime.is_recording = false;
    runtime.has_retired = true;
}

static void at_exit(void *unused)
{
    (void)unused;
    runtime_before_exit();
}

EXPORTED void _exit(int status)
{
    runtime_before_exit();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

/* The parent ends inside libc, out of our sight. */
EXPORTED int daemon(int keeps_directory, int keeps_streams)
{
    const long pid = runtime_getpid();
    if (runtime_owns_process())
        runtime_write_end(END_EXIT);
    const int result = NEXT(daemon)(keeps_directory, keeps_streams);
    if (runtime_owns_process() && runtime.pid == pid)
        runtime_write_end(END_RESUMED);
    return result;
}

/* `process` is this process's number if an earlier image of it had one, else 0. */
static bool begin_stream(uint32_t process)
{
    runtime.pid = SYS(SYS_getpid);
    runtime.stream_number = ++runtime.control->stream_count;
    runtime.process = process ? process : runtime.stream_number;
    runtime.stream = (struct stream){.open = stream_file_open,
                                     .close = stream_file_close,
                                     .with_room = stream_file_with_room,
                                     .page_size = runtime.page_size};
    runtime.writer.stream = &runtime.stream;
    runtime.writer.lock = (struct lock){0};
    runtime.writer.serial = 0;
    noted = 0;
    if (runtime.is_paused && runtime.control->is_watched)
        notices_set_paused(&runtime.control->notices, runtime.stream_number, true);

    const struct process_start start = {
        runtime_now(), runtime.process, (uint64_t)runtime.pid, (uint64_t)SYS(SYS_getppid),
        command,       command_size};
    title_begin(start.time);
    const int error = stream_file_create();
    *runtime.is_recording = !error && write_start(&runtime.writer, &start);
    if (!runtime_is_recording())
        runtime_note(NOTE_NO_STREAM, error ? error : runtime.stream.error);
    else if (rank.count)
        write_rank(&runtime.writer, rank.number, rank.count);
    return runtime_is_recording();
}

void runtime_after_fork(void)
{
    shell_after_fork();
    if (runtime.has_retired)
        return;
    const uint64_t mask = signals_block_all();
    own_cost_begin();
    *runtime.is_recording = false;
    decoder_after_fork();
    passing_threads_after_fork();
    threads_after_fork();
    MODULES_CALL(after_fork);
    for (size_t i = 0; i < COUNT_OF(runtime.writer.copies); i++)
        chain_release(&runtime.writer.copies[i], &runtime.stream);
    stream_file_forget();
    descriptors_after_fork();
    if (runtime.control->follows_children && begin_stream(0)) {
        objects_after_fork();
        languages_after_fork();
        thread_continue_in_child();
    }
    runtime.pid = SYS(SYS_getpid);
    signals_restore(mask);
}

/* fork without its handlers, for use in signal handlers. */
static pid_t wrap__Fork(void)
{
    const pid_t child = NEXT_WRAPPED(_Fork)();
    if (child == 0 && runtime.control)
        runtime_after_fork();
    return child;
}
EXPORT_SINCE(_Fork, "GLIBC_2.34");

static struct control *map_control(const char *path)
{
    int fd = sys_open(path, O_RDWR);
    fd = fd < 0 ? collect_lend(REQUEST_CONTROL, 0) : fd;
    struct control *control = NULL;
    if (fd >= 0 && SYS(SYS_lseek, fd, 0, SEEK_END) >= UNWATCHED_CONTROL_SIZE)
        control = sys_map(sizeof *control, MAP_SHARED, fd, 0);
    presence_mark(fd, PRESENCE_OF_RUNTIME, true);
    sys_close(fd);
    return control && control->revision == CONTROL_REVISION ? control : NULL;
}

static void copy_sources(const struct control *control)
{
    for (uint32_t i = 0; i < control->source_count && i < MAX_SOURCES; i++) {
        runtime.sources[i] = control->sources[i];
        runtime.sources[i].metric %= MAX_METRICS;
        runtime.source_count = i + 1;
        runtime.has_hardware_counters |= is_hardware_event(&runtime.sources[i].attr);
    }
}

static void keep_command(char *const arguments[])
{
    for (size_t i = 0; arguments && arguments[i]; i++) {
        const size_t size = chars_length(arguments[i]) + 1;
        if (size > sizeof command - command_size)
            break;
        __builtin_memcpy(command + command_size, arguments[i], size);
        command_size += size;
    }
}

/* libc's clock_gettime may be the program's own, or a sanitizer's. */
static void find_clock(void)
{
#if defined(__x86_64__)
    runtime.read_clock = loaded_symbol(SCOPE_ALL, "__vdso_clock_gettime", NULL).address;
#else
    runtime.read_clock = loaded_symbol(SCOPE_ALL, "__kernel_clock_gettime", NULL).address;
#endif
}

static void start(char *const arguments[], char **environment)
{
    static bool has_started;
    struct handover handover;
    if (has_started || !environment)
        return;
    has_started = true;
    own_cost_begin();
    next_resolve_all();
    if (!environment_restore(environment, &handover))
        return;
    /* A copy, since programs overwrite their environment to change their title. */
    struct chars path = chars_in(runtime.control_path, sizeof runtime.control_path);
    chars_add(&path, handover.control_path);
    path = chars_in(runtime.runtime_path, sizeof runtime.runtime_path);
    chars_add_part(&path, handover.runtime_path, handover.runtime_length);
    __builtin_memcpy(runtime.secret, handover.secret, sizeof runtime.secret);
    runtime.page_size = getauxval(AT_PAGESZ);
    runtime.is_recording = sys_map(runtime.page_size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    runtime.control = runtime.is_recording ? map_control(runtime.control_path) : NULL;
    if (!runtime.control)
        return;
    SYS(SYS_madvise, runtime.is_recording, runtime.page_size, MADV_WIPEONFORK);

    runtime.control->starts_under_way--;
    copy_sources(runtime.control);
    find_clock();
    keep_command(arguments);
    title_init(command_size ? arguments[0] : NULL, command);
    rank = rank_in(environment);
    if (!begin_stream(handover.pid == (uint64_t)SYS(SYS_getpid) ? (uint32_t)handover.process : 0)) {
        runtime.control = NULL;
        return;
    }
    /* libc's constructor sets environ. Before it, no library can have come from dlopen. */
    objects_init(environ == NULL);
    decoder_init();
    threads_init();
    signal_actions_take_over();
    __register_atfork(thread_times_before_fork, NULL, runtime_after_fork, NULL);
    ORIGINAL(__cxa_atexit)(at_exit, NULL, NULL);
    __cxa_at_quick_exit(runtime_before_exit, NULL);
    MODULES_CALL(start);
    thread_begin_main(environment);
}

void runtime_ensure_started(void)
{
    start(NULL, environ);
}

/* Linked with -z initfirst, so that other libraries' constructors are sampled too. */
__attribute__((constructor)) static void construct(int count, char **arguments, char **environment)
{
    (void)count;
    start(arguments, environment);
}
