#include "collector/runtime/modules.h"
#include "collector/runtime/sampler.h"
#include "collector/wrappers/recorder_state.h"

/* Samples on their way to the stream. */
struct request {
    struct recorder *recorder; /* NULL if another call owns it */
    struct frame_registers start;
    uint64_t function, now;
    struct sample *samples;
    size_t count;
    bool is_done;
};

uint64_t recorder_now(void)
{
    is_in_overhead = true;
    const uint64_t now = runtime_now();
    is_in_overhead = false;
    return now;
}

static bool is_ready(void)
{
    const struct thread *thread = current_thread;
    return runtime_is_recording() && (thread ? !thread->is_describing : threads_are_ready());
}

static void walk_fully(struct thread *thread, const struct request *request)
{
    ucontext_t context = {0};
    context_set_frame(&context, request->start.pc, request->start.sp, request->start.fp);
#if defined(__x86_64__)
    context.uc_mcontext.gregs[REG_RBX] = (greg_t)request->start.base;
#else
    context.uc_mcontext.regs[REGISTER_BASE] = request->start.base;
#endif
    sampler_walk_call(thread, &context, request->function);
}

static void write_as_sampler(struct thread *thread, void *argument)
{
    struct request *request = argument;
    walk_fully(thread, request);
    request->is_done = true;
    for (size_t i = 0; i < request->count; i++) {
        struct sample *sample = &request->samples[i];
        sample->time = sample->time ? sample->time : request->now;
        sample->flags |= i ? SAMPLE_IS_FURTHER : 0;
        request->is_done &= sampler_append(thread, sample);
    }
}

static void walk_for_recorder(struct thread *thread, void *argument)
{
    struct request *request = argument;
    struct recorder *recorder = request->recorder;
    walk_fully(thread, request);
    known_code_learn(&recorder->known, thread, request->now);
    recorder->stack.depth = thread->stack.depth;
    recorder->stack.status = thread->stack.status;
    __builtin_memcpy(recorder->frames, thread->frames, thread->stack.depth * sizeof(uint64_t));
    recorder->has_language_stack = thread->language_stack;
    if (thread->language_stack)
        __builtin_memcpy(&recorder->language_stack, thread->language_stack,
                         offsetof(struct language_stack, words) +
                             thread->language_stack->depth * sizeof(uint64_t));
    if (recorder->generation != objects_generation()) {
        recorder->generation = objects_generation();
        recorder->generation_time = runtime_now();
        recorder_forget_stacks(recorder);
    }
    request->is_done = true;
}

static bool needs_description(const struct stack *stack)
{
    FOR_MODULES_WITH(needs_description, module) {
        if (module->needs_description(stack))
            return true;
    }
    return false;
}

/* Generated frames have no rules, so they too are left to the full walk and its describers. */
static bool walk(struct request *request)
{
    struct recorder *recorder = request->recorder;
    recorder->has_language_stack = false;
    recorder_choose_writer(recorder, request->start.sp);
    if (quick_walk(&recorder->known, current_thread, &request->start, request->function,
                   request->now, &recorder->stack) &&
        !needs_description(&recorder->stack))
        return true;
    recorder_run_blocked(walk_for_recorder, request);
    return request->is_done;
}

static void make_room(struct thread *thread, void *argument)
{
    struct request *request = argument;
    struct recorder *recorder = request->recorder;
    struct sample_writer *writer = recorder->writer;
    request->is_done =
        (thread_identities_equal(&writer->thread, &thread->writer.thread) ||
         write_thread(writer, &thread->writer.thread)) &&
        sample_writer_make_room(writer, request->samples, recorder->frames, recorder->stack.depth);
    if (!request->is_done)
        sampler_note_loss();
    recorder_spread(recorder);
}

static bool try_append(struct recorder *recorder, const struct sample *sample)
{
    struct sample_writer *writer = recorder->writer;
    if (!writer->chain.block ||
        !thread_identities_equal(&writer->thread, &current_thread->writer.thread))
        return false;
    const bool is_unfinished = sample->flags & SAMPLE_IS_UNFINISHED;
    recorder->commit_before_unfinished = writer->chain.block->commit;
    if (!write_sample_if_room(writer, sample, recorder->frames, recorder->stack.depth,
                              is_unfinished))
        return false;
    recorder->has_unfinished = is_unfinished && !recorder->is_torn;
    return true;
}

/* With the stack of the recorder's last walk. */
static bool append(struct recorder *recorder, struct sample *samples, size_t count, uint64_t now)
{
    for (size_t i = 0; i < count; i++) {
        struct sample *sample = &samples[i];
        sample->time = sample->time ? sample->time : now;
        if (sample->time < recorder->generation_time) /* no earlier than its mappings */
            sample->time = recorder->generation_time;
        sample->flags |= recorder->stack.status | (i ? SAMPLE_IS_FURTHER : 0);
        if (recorder->has_language_stack)
            language_stack_attach(&recorder->language_stack, sample);
        if (try_append(recorder, sample))
            continue;
        struct request request = {.recorder = recorder, .samples = sample};
        recorder_run_blocked(make_room, &request);
        if (!request.is_done || !try_append(recorder, sample))
            return false;
    }
    return true;
}

bool recorder_write(const void *function, struct sample *samples, size_t count)
{
    if (!count || !is_ready())
        return false;
    struct request request = {.function = (uintptr_t)function,
                              .now = samples->time ? samples->time : recorder_now(),
                              .samples = samples,
                              .count = count};
    if (runtime_is_paused(request.now))
        return false;
    struct call call;
    frame_registers_capture(&request.start);
    request.recorder = recorder_take(&call);
    if (!request.recorder) {
        recorder_run_blocked(write_as_sampler, &request);
        return request.is_done;
    }
    const bool is_written = walk(&request) && append(request.recorder, samples, count, request.now);
    recorder_release(request.recorder);
    return is_written;
}

static void write_unsampled(struct thread *thread, void *argument)
{
    const struct sample *sample = argument;
    sampler_tally(thread, TALLY_UNSAMPLED, sample->metric, sample->weight);
}

void recorder_write_unsampled(uint32_t metric, uint64_t amount)
{
    if (is_ready())
        recorder_run_blocked(write_unsampled, &(struct sample){.metric = metric, .weight = amount});
}

void recorder_begin(struct call *call, const void *function, struct sample *unfinished)
{
    call->seal = 0;
    call->function = function;
    if (!is_ready())
        return;
    struct request request = {.function = (uintptr_t)function,
                              .now = unfinished->time ? unfinished->time : recorder_now()};
    request.recorder = runtime_is_paused(request.now) ? NULL : recorder_take(call);
    if (!request.recorder)
        return;
    frame_registers_capture(&request.start);
    unfinished->flags |= SAMPLE_IS_UNFINISHED;
    if (!walk(&request) || !append(request.recorder, unfinished, 1, request.now))
        recorder_release(request.recorder);
}

bool recorder_finish(struct call *call, struct sample *samples, size_t count)
{
    struct recorder *recorder = current_thread ? current_thread->recorder : NULL;
    const bool owns = recorder && recorder->owner && (!call || recorder->owner == call);
    if (!owns || !recorder->has_unfinished || !runtime_is_recording()) {
        if (owns)
            recorder_release(recorder);
        return call && recorder_write(call->function, samples, count);
    }
    recorder_withdraw(recorder);
    const uint64_t now = !count ? 0 : samples->time ? samples->time : recorder_now();
    const bool is_written =
        count && !runtime_is_paused(now) && append(recorder, samples, count, now);
    recorder_release(recorder);
    return is_written;
}

enum { MAX_SIDE_RECORD_SIZE = 3 * MAX_VARINT_SIZE };

struct side_request {
    struct side_chain *side; /* NULL if another call owns the recorder */
    enum block_kind kind;
    const struct side_record *record;
    bool is_done;
};

static bool try_append_side(struct side_chain *side, const struct side_record *record)
{
    uint8_t payload[MAX_SIDE_RECORD_SIZE];
    if (!chain_has_room(&side->chain, sizeof payload))
        return false;
    uint8_t *end = put_varint(payload, zigzag(record->time - side->time));
    end = put_varint(put_varint(end, zigzag(record->subject - side->subject)), record->detail);
    chain_append(&side->chain, (enum record_type)record->type, payload, (size_t)(end - payload));
    side->time = record->time;
    side->subject = record->subject;
    return true;
}

static void append_side(struct thread *thread, void *argument)
{
    struct side_request *request = argument;
    struct side_chain *side = request->side;
    if (!side && recorder_of(thread))
        side = &thread->recorder->blocked_sides[request->kind - FIRST_SIDE_BLOCK];
    if (side && !chain_has_room(&side->chain, MAX_SIDE_RECORD_SIZE) &&
        chain_grow(&side->chain, &runtime.stream, request->kind, MAX_SIDE_RECORD_SIZE))
        side->time = side->subject = 0;
    request->is_done = side && try_append_side(side, request->record);
    if (!request->is_done)
        sampler_note_loss();
}

bool recorder_write_side(enum block_kind kind, const struct side_record *record)
{
    if (!is_ready())
        return false;
    struct call call;
    struct recorder *recorder = recorder_take(&call);
    struct side_request request = {recorder ? &recorder->sides[kind - FIRST_SIDE_BLOCK] : NULL,
                                   kind, record, false};
    request.is_done = recorder && try_append_side(request.side, record);
    if (!request.is_done)
        recorder_run_blocked(append_side, &request);
    if (recorder)
        recorder_release(recorder);
    return request.is_done;
}
