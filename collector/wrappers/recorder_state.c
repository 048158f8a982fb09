#include "collector/wrappers/recorder_state.h"

#include "collector/runtime/memory.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/sampler.h"
#include "collector/runtime/signal_stacks.h"
#include "collector/runtime/slabs.h"

struct recorder *recorder_of(struct thread *thread)
{
    if (thread->recorder)
        return thread->recorder;
    static struct slabs slabs;
    struct recorder *recorder = slabs_take(&slabs, sizeof *recorder, false);
    if (recorder) {
        recorder->writer = &recorder->first_writer;
        recorder->writer->stream = &runtime.stream;
        recorder->stack = (struct stack){.frames = recorder->frames, .capacity = MAX_STACK_DEPTH};
    }
    return thread->recorder = recorder;
}

void recorder_spread(struct recorder *recorder)
{
    if (recorder->spread || !recorder_has_written_much(recorder))
        return;
    struct sample_writer *writers = sys_map(SPREAD_WRITERS * sizeof *writers,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!writers)
        return;
    SYS(SYS_madvise, writers, SPREAD_WRITERS * sizeof *writers, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < SPREAD_WRITERS; i++)
        writers[i].stream = &runtime.stream;
    recorder->spread = writers;
}

/* NULL after the last. */
static struct sample_writer *writer_at(struct recorder *recorder, size_t index)
{
    return !index                                        ? &recorder->first_writer
           : recorder->spread && index <= SPREAD_WRITERS ? &recorder->spread[index - 1]
                                                         : NULL;
}

void recorder_forget_stacks(struct recorder *recorder)
{
    for (size_t i = 0; writer_at(recorder, i); i++)
        sample_writer_forget_stack(writer_at(recorder, i));
}

void recorder_withdraw(struct recorder *recorder)
{
    if (recorder->has_unfinished)
        chain_roll_back(&recorder->writer->chain, recorder->commit_before_unfinished);
    atomic_signal_fence(memory_order_seq_cst);
    recorder->has_unfinished = false;
}

/* Whether the owner's frame is gone, given that the thread now has one at `here`. */
static bool is_abandoned(const struct thread *thread, const struct call *owner, uintptr_t here)
{
    uintptr_t seal;
    if ((uintptr_t)owner == here || !memory_read((uintptr_t)&owner->seal, &seal, sizeof seal) ||
        seal != seal_of(owner))
        return true;
    if ((uintptr_t)owner < thread->stack_low || here < (uintptr_t)owner ||
        here >= thread->stack_high)
        return false;
    return !signal_stack_is_in_use(); /* which may be an array further up this very stack */
}

bool recorder_is_abandoned(const struct call *call, const void *here)
{
    return !current_thread || is_abandoned(current_thread, call, (uintptr_t)here);
}

static void for_each_chain(struct recorder *recorder, void (*function)(struct chain *))
{
    for (size_t i = 0; writer_at(recorder, i); i++)
        function(&writer_at(recorder, i)->chain);
    for (size_t i = 0; i < SIDE_KINDS; i++)
        function(&recorder->sides[i].chain);
}

static void end_chain(struct chain *chain)
{
    chain_release(chain, &runtime.stream);
}

/* An owner that was left in a wait has left everything in order. */
static void evict_owner(struct recorder *recorder)
{
    recorder->is_torn |= !recorder->has_unfinished;
    recorder_withdraw(recorder);
    recorder->owner = NULL;
}

static void mend(struct recorder *recorder)
{
    if (recorder->is_torn)
        for_each_chain(recorder, end_chain);
    recorder->is_torn = false;
}

struct recorder *recorder_take_slowly(struct thread *thread, struct call *call)
{
    const uint64_t mask = signals_block_all();
    struct recorder *recorder = recorder_of(thread);
    if (recorder && recorder->owner && is_abandoned(thread, recorder->owner, (uintptr_t)call))
        evict_owner(recorder);
    const bool is_free = recorder && !recorder->owner;
    if (is_free)
        mend(recorder_give(recorder, call));
    signals_restore(mask);
    return is_free ? recorder : NULL;
}

struct job {
    void (*function)(struct thread *, void *);
    struct thread *thread;
    void *argument;
};

static void run_job(void *argument)
{
    const struct job *job = argument;
    if (job->thread != current_thread)
        thread_update_name(job->thread);
    job->function(job->thread, job->argument);
}

void recorder_run_blocked(void (*function)(struct thread *, void *), void *argument)
{
    const uint64_t mask = signals_block_all();
    struct job job = {function, current_thread ? current_thread : thread_borrow(), argument};
    if (!job.thread || !sampler_run_on_own_stack(job.thread, run_job, &job))
        runtime.control->lost_samples++;
    if (job.thread && job.thread != current_thread)
        thread_release(job.thread);
    is_in_overhead = true; /* for the samples that have been waiting */
    signals_restore(mask);
    is_in_overhead = false;
}

static void end_thread(struct thread *thread, bool is_final)
{
    struct recorder *recorder = thread->recorder;
    if (recorder && recorder->owner &&
        (is_final || is_abandoned(thread, recorder->owner, (uintptr_t)&recorder)))
        evict_owner(recorder);
    if (!recorder || recorder->owner)
        return;
    mend(recorder);
    /* The analyzer takes a thread's name from its latest block, which may be one of these. */
    thread_update_name(thread);
    for (size_t i = 0; writer_at(recorder, i); i++) {
        struct sample_writer *writer = writer_at(recorder, i);
        if (writer->chain.block && writer->thread.number == thread->number)
            write_thread(writer, &thread->writer.thread);
    }
}

static void forget_chain(struct chain *chain)
{
    *chain = (struct chain){0};
}

static void detach_chain(struct chain *chain)
{
    chain_detach(chain, &runtime.stream);
}

/* A signal handler may have forked, and then returns into a write that is under way. Other threads
 * may have been between two blocks, so theirs stay mapped. */
static void after_fork(void)
{
    for (struct thread *thread = threads_first(); thread; thread = thread->next) {
        struct recorder *recorder = thread->recorder;
        if (!recorder)
            continue;
        const bool is_ours = thread == current_thread;
        for_each_chain(recorder, !is_ours          ? forget_chain
                                 : recorder->owner ? detach_chain
                                                   : end_chain);
        for (size_t i = 0; i < SIDE_KINDS; i++)
            forget_chain(&recorder->blocked_sides[i].chain);
        recorder->owner = is_ours ? recorder->owner : NULL;
        recorder->is_torn = true;
        recorder->has_unfinished = false;
        recorder->known.valid_until = 0; /* the new stream must say which objects are sampled */
    }
}

REGISTER_MODULE(.thread_end = end_thread, .after_fork = after_fork);
