/* --trace: which runs and events go into the trace. */
#include "collector/tracer/selection.h"
#include "collector/tracer/trace/encoder.h"

#include <sys/mman.h>

struct trace_log trace_log;
const struct selection *trace_selection;

/* The words of the log that belong to what has been put, and are not yet put themselves. */
static struct {
    size_t first, end;
} owed;

/* By thread: the repeated string instruction that it is in the middle of, or 0. */
static Addr *repeating;
static ThreadId current_tid;

/* VEX runs a repeated instruction once more than its count, to find that zero. The trace has it
 * once for each repetition, or once if there are none. */
static uint32_t without_empty_repetition(const struct trace_shape *shape, uint32_t progress)
{
    const uint32_t steps = progress_steps(progress);
    if (!shape->steps[steps - 1].is_repeated)
        return progress;
    Addr address = shape->address;
    for (uint32_t i = 0; i + 1 < steps; i++)
        address += shape->steps[i].length;
    const bool is_extra =
        steps == 1 && !progress_sites(progress) && repeating[current_tid] == address;
    repeating[current_tid] = progress & RUN_FALLS_THROUGH ? 0 : address;
    return is_extra ? 0 : progress | RUN_FALLS_THROUGH;
}

static void owe_from(size_t word)
{
    if (word == owed.end)
        return;
    if (owed.first < owed.end)
        trace_put_words(owed.first, owed.end);
    owed.first = owed.end = word;
}

/* `first_word` is the run's first in the log. */
static void put_part(struct logged_run run, uint32_t first_step, size_t first_word)
{
    trace_put_part(run, first_step);
    owe_from(first_word + (first_step ? run.shape->steps[first_step - 1].end_site : 0));
    owed.end = first_word + progress_sites(run.progress);
}

/* Of an instruction that is not selected for its code, keeps the accesses to selected data. */
static bool keep_selected_accesses(const struct shape_access *accesses, uint64_t *addresses,
                                   uint32_t first, uint32_t end)
{
    bool has_one = false, is_kept = false;
    for (uint32_t site = first; site < end; site++) {
        if (accesses[site].size)
            is_kept = addresses[site] != NO_ACCESS &&
                      selection_holds_data(trace_selection, addresses[site], accesses[site].size);
        addresses[site] = is_kept ? addresses[site] : NO_ACCESS;
        has_one |= is_kept;
    }
    return has_one;
}

/* Each stretch of selected instructions is a part of its own. */
static void put_selected_parts(struct logged_run run, size_t first_word)
{
    struct trace_shape *shape = run.shape;
    const bool keeps_all = run.depth & IN_SELECTED_CALL;
    if (!progress_steps(run.progress) ||
        (!keeps_all && !shape->has_selected && !selection_has_data(trace_selection)))
        return;
    run.progress = without_empty_repetition(shape, run.progress);
    const uint32_t steps = progress_steps(run.progress), sites = progress_sites(run.progress);
    uint32_t first = 0;
    for (uint32_t i = 0, site = 0; i < steps && !keeps_all; site = shape->steps[i++].end_site) {
        if (shape->steps[i].is_selected ||
            keep_selected_accesses(shape->accesses, trace_log.addresses + first_word, site,
                                   VG_MIN(shape->steps[i].end_site, sites)))
            continue;
        if (first < i)
            put_part(
                (struct logged_run){shape, progress_of(i, site) | RUN_FALLS_THROUGH, run.depth},
                first, first_word);
        first = i + 1;
    }
    if (first < steps)
        put_part(run, first, first_word);
}

static void empty_log(void)
{
    trace_log.next_run = trace_log.runs;
    trace_log.next_word = trace_log.words;
    owed.first = owed.end = 0;
}

void trace_settle(void)
{
    size_t word = 0;
    const struct logged_run *run = trace_log.runs,
                            *end = trace_is_open() ? trace_log.next_run : run;
    while (run < end) {
        owe_from(word);
        run = trace_put_plain_runs(run, end, &word);
        owed.end = word;
        if (run == end)
            break;
        put_selected_parts(*run, word);
        word += progress_sites(run++->shape->whole);
    }
    trace_put_words(owed.first, owed.end);
    trace_end_batch();
    empty_log();
}

/* A frame's mode_word is its depth, from when it is entered. */
static void entered(struct guest_frame *frame)
{
    frame->mode_word++;
}

static void put_event(enum trace_operation operation, const uint64_t *fields, size_t count)
{
    trace_settle();
    trace_put_event(operation, fields, count);
}

static void switch_to(const struct guest_thread *thread)
{
    trace_settle();
    current_tid = thread->tid;
    trace_put_thread(thread->identity.number);
}

static void thread_created(const struct guest_thread *thread)
{
    repeating[thread->tid] = 0;
    put_event(TRACE_THREAD_CREATE, (uint64_t[]){thread->identity.number}, 1);
}

static void thread_ends(const struct guest_thread *thread)
{
    put_event(TRACE_THREAD_EXIT, (uint64_t[]){thread->identity.number}, 1);
}

static void signal_delivered(const struct guest_thread *thread, int number)
{
    switch_to(thread);
    put_event(TRACE_SIGNAL, (uint64_t[]){VG_(get_IP)(thread->tid), (uint64_t)number}, 2);
}

static void kernel_wrote(Addr address, SizeT size)
{
    if (!size || !running_thread) /* before that, it lays the program out */
        return;
    const struct guest_thread *thread = thread_with_id(VG_(get_running_tid)());
    if (thread)
        switch_to(thread);
    put_event(TRACE_KERNEL_WRITE, (uint64_t[]){address, size}, 2);
}

static void on_write(CorePart part, ThreadId tid, Addr address, SizeT size)
{
    (void)tid;
    if (part != Vg_CoreSignal) /* the whole frame has been reported */
        kernel_wrote(address, size);
}

static void on_new_memory(Addr address, SizeT size, ThreadId tid)
{
    (void)tid;
    kernel_wrote(address, size);
}

/* Valgrind gives the frame's size, but an address that is a red zone too low. */
static void on_signal_frame(Addr address, SizeT size, ThreadId tid)
{
    on_new_memory(address + VG_STACK_REDZONE_SZB, size, tid);
}

static void on_mapping(Addr address, SizeT size, Bool can_read, Bool can_write, Bool can_run,
                       ULong debug_info)
{
    (void)can_read, (void)can_write, (void)can_run, (void)debug_info;
    kernel_wrote(address, size);
}

static void on_move(Addr from, Addr to, SizeT size)
{
    (void)from;
    kernel_wrote(to, size);
}

/* Valgrind does not report that such advice empties the pages. */
static void after_system_call(UInt number, const UWord *arguments, SysRes result)
{
    if (number == __NR_madvise && !sr_isError(result) &&
        (arguments[2] == MADV_DONTNEED || arguments[2] == MADV_FREE || arguments[2] == MADV_REMOVE))
        kernel_wrote(arguments[0], VG_PGROUNDUP(arguments[1]));
}

static void start(void)
{
    repeating = VG_(calloc)("trace.repeating", VG_N_THREADS, sizeof *repeating);
    trace_selection = selection_create("trace");
    stack_select(trace_selection);
    VG_(track_post_mem_write)(on_write);
    VG_(track_new_mem_stack_signal)(on_signal_frame);
    VG_(track_new_mem_brk)(on_new_memory);
    VG_(track_new_mem_mmap)(on_mapping);
    VG_(track_copy_mem_remap)(on_move);
    empty_log();
    trace_open();
}

static void flush(void)
{
    trace_settle();
    trace_flush();
}

static void forked(void)
{
    empty_log();
    trace_open();
    trace_put_event(TRACE_THREAD_CREATE, (uint64_t[]){1}, 1);
}

const struct mode trace_mode = {
    .start = start,
    .flush = flush,
    .checkpoint = flush,
    .finish = flush,
    .forked = forked,
    .begin_block = trace_begin_block,
    .before_statement = trace_before_statement,
    .side_exit = trace_side_exit,
    .instruction = trace_instruction,
    .access = trace_access,
    .end_block = trace_end_block,
    .thread_created = thread_created,
    .thread_runs = switch_to,
    .thread_ends = thread_ends,
    .signal_delivered = signal_delivered,
    .after_system_call = after_system_call,
    .entered = entered,
};
