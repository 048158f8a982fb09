/* --comm: its start and end, and what the kernel does to memory. See docs/guide/communication.md.
 */
#include "collector/tracer/communication/access.h"
#include "collector/tracer/communication/calls.h"
#include "collector/tracer/communication/routines.h"
#include "collector/tracer/communication/shadow.h"
#include "collector/tracer/communication/translation.h"
#include "collector/tracer/machine.h"
#include "collector/tracer/output.h"

enum { SHORTEST_REPORT_INTERVAL = 1000000000 };

static uint64_t start_time, next_report_time;

/* The allocator's mappings are its own affair: a block's stamps are set when it comes and goes, and
 * realloc needs the old ones after their memory has gone. */
static void renew(Addr address, SizeT size)
{
    if (comm_context.number)
        comm_reset(address, size, STAMP_UNEXAMINED);
}

static void mapped(Addr address, SizeT size, Bool reads, Bool writes, Bool runs, ULong debug_info)
{
    (void)reads, (void)writes, (void)runs, (void)debug_info;
    renew(address, size);
}

static void break_raised(Addr address, SizeT size, ThreadId tid)
{
    (void)tid;
    renew(address, size);
}

static void remapped(Addr from, Addr to, SizeT size)
{
    if (!comm_context.number)
        return;
    renew(to, size);
    shadow_copy(to, from, size);
}

static void kernel_wrote(CorePart part, ThreadId tid, Addr address, SizeT size)
{
    (void)tid;
    if (part == Vg_CoreSignal)
        comm_mark_stack(address, address + size);
    if (part == Vg_CoreSysCall || part == Vg_CoreSignal)
        comm_count(&comm_kernel, address, size, true);
}

static void kernel_reads(CorePart part, ThreadId tid, const HChar *what, Addr address, SizeT size)
{
    (void)tid, (void)what;
    if (part == Vg_CoreSysCall && is_readable(address, size))
        comm_count(&comm_kernel, address, size, false);
}

static void kernel_reads_string(CorePart part, ThreadId tid, const HChar *what, Addr address)
{
    kernel_reads(part, tid, what, address, comm_string_length(address, 1, SIZE_MAX) + 1);
}

/* Anonymous pages become zeros again, but stay in their objects. A file's may keep their bytes. */
static void drop_pages(Addr start, Addr end)
{
    const NSegment *segment = VG_(am_find_nsegment)(start);
    if (!segment || segment->kind != SkAnonC)
        return;
    for (Addr at = start, size; at < end; at += size) {
        uint32_t stamp;
        size = shadow_run(at, end - at, &stamp);
        shadow_fill(at, size, comm_stamps[stamp].unwritten);
    }
}

static bool is_exec(UInt number)
{
    return number == __NR_execve || number == __NR_execveat;
}

static void after_system_call(UInt number, const UWord *arguments, SysRes result)
{
    if (is_exec(number))
        comm_report(false); /* it has failed, so that was not the end after all */
    else if (number == __NR_madvise && arguments[2] == MADV_DONTNEED && !sr_isError(result))
        drop_pages(arguments[0], VG_PGROUNDUP(arguments[0] + arguments[1]));
}

static void before_system_call(UInt number)
{
    if (is_exec(number))
        comm_report(true);
}

/* The arguments and the environment lie above the first frame. */
static void thread_runs(const struct guest_thread *thread)
{
    static bool has_run;
    if (!has_run) {
        const Addr bottom = VG_(get_SP)(thread->tid);
        comm_reset(bottom, VG_(thread_get_stack_max)(thread->tid) + 1 - bottom,
                   comm_stamp_of(&comm_kernel, &comm_no_object));
    }
    has_run = true;
    comm_thread_runs(thread);
}

/* Each report repeats the busy flows, so they grow rarer as the run goes on. */
static void checkpoint(void)
{
    if (output_now() < next_report_time)
        return;
    comm_report(false);
    const uint64_t now = output_now();
    next_report_time = now + SHORTEST_REPORT_INTERVAL + (now - start_time) / 2;
}

static void start_reports(void)
{
    start_time = output_now();
    next_report_time = start_time + SHORTEST_REPORT_INTERVAL;
}

static void start(void)
{
    const char *value = tracer_option("comm");
    const enum comm_mode recorded = VG_(strcmp)(value, "functions") == 0 ? COMM_FUNCTIONS
                                    : VG_(strcmp)(value, "tasks") == 0   ? COMM_TASKS
                                                                         : COMM_OBJECTS;
    comm_tables_start(recorded, tracer_option("comm-stack"));
    comm_calls_start(recorded == COMM_TASKS);
    start_reports();
    VG_(track_new_mem_mmap)(mapped);
    VG_(track_die_mem_munmap)(renew);
    VG_(track_new_mem_brk)(break_raised);
    VG_(track_die_mem_brk)(renew);
    VG_(track_copy_mem_remap)(remapped);
    VG_(track_post_mem_write)(kernel_wrote);
    VG_(track_pre_mem_read)(kernel_reads);
    VG_(track_pre_mem_read_asciiz)(kernel_reads_string);
}

static void finish(void)
{
    comm_report(true);
}

static void forked(void)
{
    comm_tables_forked(comm_context.thread);
    comm_context.thread = 1;
    start_reports();
}

const struct mode comm_mode = {
    .start = start,
    .checkpoint = checkpoint,
    .finish = finish,
    .forked = forked,
    .begin_block = comm_begin_block,
    .before_statement = comm_before_statement,
    .side_exit = comm_side_exit,
    .access = comm_access,
    .end_block = comm_end_block,
    .thread_created = comm_thread_created,
    .thread_runs = thread_runs,
    .before_system_call = before_system_call,
    .after_system_call = after_system_call,
    .entered = comm_entered,
    .left = comm_left,
    .stack_switched = comm_stack_switched,
    .object_loaded = comm_object_loaded,
    .object_unloaded = comm_object_unloaded,
};
