/* The Valgrind tool behind collect --trace and --comm: threads, signals, system calls and the
 * process's life. It is a program of its own, under the GPL: see README.md in this folder. */
#include "collector/tracer/disguise.h"
#include "collector/tracer/exec.h"
#include "collector/tracer/instrument.h"
#include "collector/tracer/mode.h"
#include "collector/tracer/output.h"
#include "collector/tracer/pairs.h"
#include "collector/tracer/transfers.h"
#include "common/base/chars.h"

enum {
    CHECKPOINT_INTERVAL = 250 * NS_PER_MS,
    /* A program that waits often gets this many checkpoints at once, and then one an interval. */
    CHECKPOINT_BURST = 16,
    USUAL_TRANSLATION_SIZE = 500,
};

const struct mode *mode;

static struct guest_thread **threads; /* by Valgrind's ThreadId */
static uint32_t thread_count;
static uint64_t last_checkpoint, checkpoints_paid_until;
static bool is_in_exec;

const struct guest_thread *thread_with_id(ThreadId tid)
{
    return threads[tid];
}

static void flush(void)
{
    MODE_HOOK(flush);
    counts_flush();
}

static void checkpoint(uint64_t now)
{
    last_checkpoint = now;
    counts_checkpoint(now);
    if (checkpoints_paid_until > now + (uint64_t)CHECKPOINT_BURST * CHECKPOINT_INTERVAL)
        return;
    checkpoints_paid_until = VG_MAX(checkpoints_paid_until, now) + CHECKPOINT_INTERVAL;
    MODE_HOOK(checkpoint);
}

/* Call on that thread. */
static void identify(struct guest_thread *thread)
{
    thread->identity.tid = (uint32_t)VG_(gettid)();
    VG_(prctl)(VKI_PR_GET_NAME, (uintptr_t)thread->identity.name, 0, 0, 0);
    counts_write_thread(thread);
}

static void create_thread(ThreadId parent, ThreadId tid)
{
    (void)parent;
    struct guest_thread *thread = threads[tid] = allocate_for_good(sizeof *thread);
    *thread = (struct guest_thread){.tid = tid,
                                    .identity.number = ++thread_count,
                                    .root = context_root(thread, false),
                                    .truncated_root = context_root(thread, true),
                                    .awaits_entry = true};
    MODE_HOOK(thread_created, thread);
}

static void run_thread(ThreadId tid)
{
    if (!threads[tid]->identity.tid)
        identify(threads[tid]);
    stack_run(threads[tid]);
}

static void start_running(ThreadId tid, ULong blocks_run)
{
    (void)blocks_run;
    run_thread(tid);
}

static void stop_running(ThreadId tid, ULong blocks_run)
{
    enum { BLOCKS_BETWEEN_LOOKS = 50000 };
    static ULong next_look;
    counts_settle_fault(VG_(get_IP)(tid));
    if (blocks_run < next_look)
        return;
    next_look = blocks_run + BLOCKS_BETWEEN_LOOKS;
    const uint64_t now = output_now();
    if (now - last_checkpoint >= CHECKPOINT_INTERVAL)
        checkpoint(now);
}

static void end_thread(ThreadId tid)
{
    struct guest_thread *thread = threads[tid];
    if (!thread)
        return;
    if (thread->identity.tid == (uint32_t)VG_(gettid)())
        identify(thread); /* another thread may have named it */
    MODE_HOOK(thread_ends, thread);
    stack_end(thread);
    threads[tid] = NULL;
}

static void deliver_signal(ThreadId tid, Int number, Bool is_on_alternate_stack)
{
    (void)is_on_alternate_stack;
    counts_settle_fault(VG_(get_IP)(tid));
    run_thread(tid);
    MODE_HOOK(signal_delivered, threads[tid], number);
    stack_deliver_signal();
}

static void return_from_signal(ThreadId tid, Int number)
{
    (void)number;
    run_thread(tid);
    stack_return_from_signal();
}

static void continue_in_child(ThreadId tid)
{
    output_after_fork();
    counts_after_fork();
    objects_after_fork();
    for (ThreadId other = 1; other < VG_N_THREADS; other++)
        if (other != tid && threads[other]) {
            stack_end(threads[other]);
            threads[other] = NULL;
        }
    threads[tid]->identity.number = thread_count = 1;
    identify(threads[tid]);
    MODE_HOOK(forked);
}

static bool may_wait(UInt number)
{
    static const UInt numbers[] = {
        __NR_read,
        __NR_readv,
        __NR_recvfrom,
        __NR_recvmsg,
        __NR_accept,
        __NR_accept4,
        __NR_ppoll,
        __NR_pselect6,
        __NR_epoll_pwait,
        __NR_nanosleep,
        __NR_clock_nanosleep,
        __NR_futex,
        __NR_wait4,
        __NR_waitid,
        __NR_rt_sigsuspend,
        __NR_rt_sigtimedwait,
        __NR_kill,
        __NR_tgkill,
#if defined(VGA_amd64)
        __NR_poll,
        __NR_select,
        __NR_epoll_wait,
        __NR_pause,
#endif
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (number == numbers[i])
            return true;
    return false;
}

static void before_system_call(ThreadId tid, UInt number, UWord *arguments, UInt count)
{
    (void)tid, (void)count;
    MODE_HOOK(before_system_call, number);
    is_in_exec = exec_prepare(number, arguments);
    if (is_in_exec) {
        flush();
        output_end(END_EXEC);
    } else if (may_wait(number)) {
        checkpoint(output_now());
    }
}

/* An object goes when the first page of its range does. The loader also maps over later ones. */
static void unmap(Addr start, size_t size, bool is_replaced)
{
    const struct object *first = object_at(start);
    if (first && first->files && (is_replaced || start > first->facts.start))
        start = first->facts.end, size = 0;
    if (size && object_within(start, start + size)) {
        flush(); /* a sample's time says whose its addresses are */
        objects_forget(start, start + size);
    }
}

static void after_system_call(ThreadId tid, UInt number, UWord *arguments, UInt count,
                              SysRes result)
{
    (void)count;
    if (is_in_exec)
        output_end(END_RESUMED);
    is_in_exec = false;
    if (!sr_isError(result)) {
        const Addr start = number == __NR_mmap ? sr_Res(result) : arguments[0];
        if (number == __NR_munmap || number == __NR_mmap)
            unmap(start, arguments[1], number == __NR_mmap);
        if ((number == __NR_mmap || number == __NR_mprotect) && arguments[2] & VKI_PROT_EXEC)
            objects_discover(start, start + arguments[1]);
        if (number == __NR_prctl && arguments[0] == VKI_PR_SET_NAME)
            identify(threads[tid]);
    }
    MODE_HOOK(after_system_call, number, arguments, result);
}

static Bool is_our_option(const HChar *word)
{
    return chars_after(word, TRACER_OPTION_PREFIX) != NULL;
}

static void print_usage(void)
{
    VG_(printf)("    This program is started by collect --trace and collect --comm.\n");
}

static void start(void)
{
    const char *control = tracer_option("control"), *process = tracer_option("process");
    mode = tracer_option("trace") ? &trace_mode : tracer_option("comm") ? &comm_mode : NULL;
    if (!control || !mode) {
        print_usage();
        VG_(exit)(1);
    }
    threads = VG_(calloc)("threads", VG_N_THREADS, sizeof *threads);
    disguise_start();
    instrument_prepare();
    if (!process || *process) /* else an earlier image was not recorded */
        output_start(control, process ? (uint32_t)chars_number(&process, 10) : 0);
    MODE_HOOK(start);
    objects_discover(0, UINT64_MAX);
}

static void finish(Int status)
{
    (void)status;
    flush();
    MODE_HOOK(finish);
    output_end(END_EXIT);
}

static void describe(void)
{
    VG_(details_name)(PACKAGE_NAME);
    VG_(details_version)(PACKAGE_VERSION);
    VG_(details_description)("exact counts, traces and communication");
    VG_(details_copyright_author)("Under the GNU GPL, as Valgrind is.");
    VG_(details_bug_reports_to)("the maintainers of " PACKAGE_NAME);
    VG_(details_avg_translation_sizeB)(USUAL_TRANSLATION_SIZE);
    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_command_line_options)(is_our_option, print_usage, print_usage);
    VG_(needs_syscall_wrapper)(before_system_call, after_system_call);
    VG_(track_pre_thread_ll_create)(create_thread);
    VG_(track_pre_thread_ll_exit)(end_thread);
    VG_(track_start_client_code)(start_running);
    VG_(track_stop_client_code)(stop_running);
    VG_(track_pre_deliver_signal)(deliver_signal);
    VG_(track_post_deliver_signal)(return_from_signal);
    VG_(atfork)(NULL, NULL, continue_in_child);
}

VG_DETERMINE_INTERFACE_VERSION(describe)
