#include "collector/runtime/sampler.h"

#include "collector/runtime/branch_places.h"
#include "collector/runtime/interruptions.h"
#include "collector/runtime/memory.h"
#include "collector/runtime/repeats.h"
#include "collector/runtime/rewind.h"
#include "collector/runtime/title.h"

enum {
    HANDLER_STACK_SIZE = 96 * 1024,
    RED_ZONE = 128,
    WINDOW_SIZE = 1024,    /* of a stack that is not the thread's own, copied at a time */
    NAME_INTERVAL = 64,    /* samples between looks at the thread's name */
    BACK_TO_BACK = 100000, /* nanoseconds within which one signal can be the tail of another */
    MAX_FRUITLESS = 16,    /* signals in a row that only our own handler caused */
};

/* The handling of one signal. */
struct visit {
    struct walk_target target; /* first, so that each converts to the other */
    struct thread *thread;
    const ucontext_t *context;
    bool has_walked, has_leaf;
    uint32_t self_caused;     /* a bit for each source that our own code overflowed */
    uint32_t watched_metrics; /* a bit for each valid element of the next two */
    uint64_t watched_pc[MAX_METRICS], watching_source[MAX_METRICS];
    uint64_t pc, now;
    const struct code_object *leaf; /* the object at `pc`, if has_leaf */
    uint64_t window_address;
    uint8_t window[WINDOW_SIZE];
};

/* Runs function(argument) with its stack pointer at `top`. */
void call_on_stack(void *argument, void (*function)(void *), void *top);
__asm__(".text\n.hidden call_on_stack\n.type call_on_stack, %function\ncall_on_stack:\n"
#if defined(__x86_64__)
        "push %rbp; mov %rsp, %rbp; mov %rdx, %rsp; call *%rsi; leave; ret\n"
#else
        "stp x29, x30, [sp, #-16]!; mov x29, sp; mov sp, x2; blr x1\n"
        "mov sp, x29; ldp x29, x30, [sp], #16; ret\n"
#endif
        ".size call_on_stack, . - call_on_stack\n");

static const struct code_object *find_code(struct walk_target *target, uint64_t address,
                                           bool is_guess)
{
    struct visit *visit = (struct visit *)target;
    struct recent_objects *recent = &visit->thread->objects;
    if (address != visit->pc)
        return objects_find_code(recent, address, visit->now,
                                 is_guess ? CODE_GUESSED : CODE_LIKELY);
    if (!visit->has_leaf)
        visit->leaf = objects_find_code(recent, address, visit->now, CODE_CERTAIN);
    visit->has_leaf = true;
    return visit->leaf;
}

THREAD_LOCAL volatile bool is_in_overhead;

/* The flag alone proves nothing: a handler of the program's may be running, or have jumped away. */
static bool interrupted_overhead(struct visit *visit)
{
    const struct code_object *object =
        is_in_overhead ? find_code(&visit->target, visit->pc, false) : NULL;
    return object && (object->is_hidden || code_object_text(object, (uintptr_t)runtime.read_clock));
}

static bool is_our_code(struct visit *visit, uint64_t pc)
{
    const struct code_object *object = find_code(&visit->target, pc, false);
    return (object && object->is_hidden) || interrupted_overhead(visit);
}

static bool confirm(struct walk_target *target, const struct code_object *object)
{
    (void)target;
    return objects_confirm(object);
}

static bool read_memory(struct walk_target *target, uint64_t address, void *out, size_t size)
{
    struct visit *visit = (struct visit *)target;
    const uint64_t offset = address % WINDOW_SIZE, start = address - offset;
    if (offset + size > WINDOW_SIZE || !start)
        return memory_read(address, out, size);
    if (visit->window_address != start) {
        visit->window_address = memory_read(start, visit->window, WINDOW_SIZE) ? start : 0;
        if (!visit->window_address)
            return false;
    }
    __builtin_memcpy(out, visit->window + offset, size);
    return true;
}

static generated_stepper *_Atomic steppers[LANGUAGES];

void sampler_use_stepper(enum language language, generated_stepper *step)
{
    steppers[language] = step;
}

static enum generated_step step_generated(struct walk_target *target, struct registers *registers,
                                          bool was_interrupted, uint32_t index)
{
    enum generated_step step = STEP_NOT_MINE;
    for (enum language language = 0; language < LANGUAGES && step == STEP_NOT_MINE; language++)
        if (steppers[language])
            step = steppers[language](target, registers, was_interrupted, index);
    return step;
}

static enum generated_step step_below_leaf(struct walk_target *target, struct registers *registers,
                                           bool was_interrupted, uint32_t index)
{
    return step_generated(target, registers, was_interrupted, index + 1);
}

static void begin_visit(struct visit *visit, struct thread *thread, const ucontext_t *context)
{
    visit->thread = thread;
    visit->context = context;
    visit->has_walked = visit->has_leaf = false;
    visit->self_caused = visit->watched_metrics = 0;
    visit->pc = context_pc(context);
    visit->now = runtime_now();
}

/* `leaf` is a function to put on top of the stack, or 0. */
static void walk(struct visit *visit, uint64_t leaf)
{
    struct thread *thread = visit->thread;
    struct registers registers;
    registers_from_context(&registers, visit->context);
    visit->target = (struct walk_target){.find_code = find_code,
                                         .confirm = confirm,
                                         .read = read_memory,
                                         .step_generated = leaf ? step_below_leaf : step_generated,
                                         .fiber_exit = fiber_exit};
    /* The signal frame may be elsewhere, so a page below the stack pointer need not exist yet. */
    const uint64_t sp = registers.value[REGISTER_SP];
    const uint64_t low = sp - (sp % SMALLEST_PAGE < RED_ZONE ? sp % SMALLEST_PAGE : RED_ZONE);
    if (thread_stack_holds(thread, low))
        visit->target.stack = (struct span){(const uint8_t *)low, low, thread->stack_high - low};
    visit->window_address = 0;
    const uint32_t added = leaf != 0;
    struct stack walked = {.frames = thread->frames + added,
                           .stack_pointers = thread->stack_pointers + added,
                           .capacity = MAX_STACK_DEPTH - added};
    thread->frames[0] = leaf + 1;
    thread->stack_pointers[0] = sp;
    walk_stack(&visit->target, &registers, &walked);
    thread->stack.depth = walked.depth + added;
    thread->stack.status = walked.status;
    thread->stack.has_guessed = walked.has_guessed;
    thread->is_describing = true;
    thread->language_stack = thread == current_thread
                                 ? languages_describe(thread, visit->context, &visit->target)
                                 : NULL;
    thread->is_describing = false;
    visit->has_walked = true;
    thread->last_tick.weight = 0;
    if (thread->sample_count++ % NAME_INTERVAL == 0)
        thread_update_name(thread);
    title_look_if_due(visit->now);
}

void sampler_walk_call(struct thread *thread, const ucontext_t *context, uint64_t function)
{
    struct visit visit; /* not cleared: the window is large */
    begin_visit(&visit, thread, context);
    walk(&visit, function && find_code(&visit.target, function, false) ? function : 0);
}

void sampler_note_loss(void)
{
    runtime.control->lost_samples++;
    runtime_note(NOTE_CANNOT_WRITE, runtime.stream.error);
}

/* With the stack of the thread's last walk. */
static bool append_sample(struct thread *thread, struct sample *sample)
{
    if (thread->language_stack)
        language_stack_attach(thread->language_stack, sample);
    if (write_sample(&thread->writer, sample, thread->stack.frames, thread->stack.depth))
        return true;
    sampler_note_loss();
    return false;
}

bool sampler_append(struct thread *thread, struct sample *sample)
{
    const uint64_t generation = objects_generation();
    if (thread->generation != generation) {
        thread->generation = generation;
        sample_writer_forget_stack(&thread->writer);
        thread->generation_time = runtime_now();
    }
    if (sample->time < thread->generation_time) /* no earlier than the mappings that it needs */
        sample->time = thread->generation_time;
    sample->flags |= thread->stack.status;
    return append_sample(thread, sample);
}

void sampler_tally(struct thread *thread, enum tally_kind kind, uint32_t metric, uint64_t amount)
{
    if (!amount)
        return;
    if (tally_is_in_total(kind) && runtime_is_paused(runtime_now()))
        kind = TALLY_PAUSED;
    if (!write_tally(&thread->writer, kind, metric, amount))
        runtime_note(NOTE_CANNOT_WRITE, runtime.stream.error);
}

/* Makes sure that the stream says what each address in the sample points into. */
static void place_addresses(struct visit *visit, struct sample *sample)
{
    if (sample->event_pc && sample->event_pc != visit->pc) {
        sample->flags |= SAMPLE_HAS_EVENT_PC;
        find_code(&visit->target, sample->event_pc, false);
    }
    if (sample->flags & SAMPLE_HAS_LAST_BRANCH)
        find_code(&visit->target, sample->branch_from, true);
    if (sample->flags & SAMPLE_HAS_DATA_ADDRESS)
        sample->data_place =
            data_place_of(&visit->thread->regions, sample->data_address, visit->now);
}

/* False if the sample did not reach the stream. */
static bool record(struct visit *visit, struct sample *sample)
{
    struct thread *thread = visit->thread;
    if (runtime_is_paused(visit->now)) {
        sampler_tally(thread, TALLY_PAUSED, sample->metric, sample->weight);
        return false;
    }
    if (!visit->has_walked)
        walk(visit, 0);
    place_addresses(visit, sample);
    sample->time = visit->now;
    const bool is_written = sampler_append(thread, sample);
    visit->now = sample->time;
    return is_written;
}

/* A variable wider than one watchpoint has several, and one store may trip them all. */
static bool repeats_watch(struct visit *visit, uint32_t source, const struct sample *sample)
{
    const bool repeats = visit->watched_metrics >> sample->metric & 1 &&
                         visit->watched_pc[sample->metric] == sample->event_pc &&
                         visit->watching_source[sample->metric] != source;
    visit->watched_metrics |= 1U << sample->metric;
    visit->watched_pc[sample->metric] = sample->event_pc;
    visit->watching_source[sample->metric] = source;
    return repeats;
}

/* For every source, since one may never have another sample. */
static void tally_unplaced(struct thread *thread)
{
    for (uint32_t i = 0; i < runtime.source_count; i++) {
        const uint64_t accesses = watch_turns_take_unplaced(&thread->watch_turns, i);
        if (accesses)
            sampler_tally(thread, TALLY_ESTIMATED, thread->sources[i].settings->metric, accesses);
    }
}

static void take_sample(struct visit *visit, uint32_t index, struct sample *sample, bool is_ours)
{
    struct thread *thread = visit->thread;
    const struct source *source = &thread->sources[index];
    const struct source_settings *settings = source->settings;
    if (!sample->weight ||
        (settings->is_clock && !cpu_timer_admit(&thread->timer, sample->weight, source->period)))
        return;
    sample->event_pc = sample->event_pc ? sample->event_pc : visit->pc;
    const bool is_overhead = is_ours || is_our_code(visit, sample->event_pc);
    visit->self_caused |= is_overhead && !settings->is_clock ? 1U << index : 0;
    if (is_ours && counters_carry(thread, index, sample->weight))
        return;
    if (is_hardware_event(&settings->attr))
        counters_weigh(thread, index, sample);
    if (is_overhead || !sample->weight) {
        sampler_tally(thread, TALLY_OVERHEAD, sample->metric, sample_scaled_weight(sample));
        return;
    }
    if (settings->attr.type == PERF_TYPE_BREAKPOINT) {
        if (repeats_watch(visit, index, sample))
            return;
        sample->flags |= is_mid_instruction(visit->context, &settings->attr, sample->data_address)
                             ? SAMPLE_MID_INSTRUCTION
                             : 0;
        if (!visit->has_walked)
            walk(visit, 0);
        watch_turns_weigh(&thread->watch_turns, index, visit->context, sample);
        tally_unplaced(thread);
    }
    if (settings->is_clock || is_hardware_event(&settings->attr))
        leaps_note(&thread->leap_watch, visit->context, sample);
    thread->fruitless_signals = 0;
    record(visit, sample);
}

/* Takes the records that had been written when the ring's head stood at `head`. */
static void drain(struct visit *visit, uint32_t index, uint64_t head, bool is_ours)
{
    struct source *source = &visit->thread->sources[index];
    struct source_event event;
    while (source->ring.header && source->ring.header->data_tail < head &&
           source_next(source, &event)) {
        sampler_tally(visit->thread, event.tally, event.sample.metric, event.amount);
        if (event.sample.branch_count && !is_ours)
            event.sample.branch_count = branches_place(&visit->thread->objects, event.branches,
                                                       event.sample.branch_count, visit->now);
        if (event.is_sample)
            take_sample(visit, index, &event.sample, is_ours);
    }
}

static void tally_in_step(struct thread *thread)
{
    struct cpu_timer *timer = &thread->timer;
    sampler_tally(thread, TALLY_IN_STEP, timer->is_alone ? METRIC_USER : METRIC_SYSTEM,
                  timer->in_step);
    timer->in_step = 0;
}

static void take_tick(struct visit *visit)
{
    struct thread *thread = visit->thread;
    const bool fell_in_handler =
        visit->pc == thread->last_signal_pc && visit->now - thread->last_signal_time < BACK_TO_BACK;
    struct sample sample;
    const bool is_due = cpu_timer_tick(&thread->timer, visit->now, fell_in_handler, &sample);
    tally_in_step(thread);
    if (!is_due)
        return;
    thread->last_tick.weight = 0;
    if (is_our_code(visit, visit->pc))
        sampler_tally(thread, TALLY_OVERHEAD, sample.metric, sample.weight);
    else if (record(visit, &sample))
        thread->last_tick = sample;
}

void sampler_finish(struct thread *thread)
{
    struct sample sample = thread->last_tick;
    if (sample.weight && !runtime_is_paused(runtime_now()) &&
        (sample.weight = cpu_timer_rest(&thread->timer)))
        append_sample(thread, &sample);
    cpu_timer_stop(&thread->timer);
    tally_in_step(thread);
}

/* With a period shorter than the handler, the program would never run again. */
static void break_feedback(struct visit *visit)
{
    struct thread *thread = visit->thread;
    const bool has_moved = visit->pc != thread->last_signal_pc;
    thread->fruitless_signals = has_moved ? 0 : thread->fruitless_signals + 1;
    if (thread->fruitless_signals < MAX_FRUITLESS)
        return;
    thread->fruitless_signals = 0;
    runtime_note(NOTE_PERIOD_RAISED, 0);
    for (uint32_t i = 0; i < runtime.source_count; i++)
        if (visit->self_caused >> i & 1 && !source_back_off(&thread->sources[i]))
            source_close(&thread->sources[i]);
}

struct signal {
    const siginfo_t *info;
    ucontext_t *context;
    bool has_failed_a_call;
};

static void handle(void *argument)
{
    const struct signal *signal = argument;
    struct thread *thread = current_thread;
    const uint32_t count = runtime.source_count;
    /* Before anything else: what arrives from here on is of our own making. */
    uint64_t heads[MAX_SOURCES];
    for (uint32_t i = 0; i < count; i++)
        heads[i] = ring_head(&thread->sources[i].ring);

    if (runtime.has_hardware_counters)
        counters_enter_handler(thread);
    if (!cpu_timer_sent(signal->info))
        walk_prefetch(context_pc(signal->context), &thread->stack);

    struct visit visit; /* not cleared: the window is large */
    begin_visit(&visit, thread, signal->context);
    for (uint32_t i = 0; i < count; i++)
        drain(&visit, i, heads[i], false);
    if (cpu_timer_sent(signal->info))
        take_tick(&visit);
    if (visit.now >= thread->times.next_reading)
        thread_times_update(thread);
    for (uint32_t i = 0; i < count; i++)
        drain(&visit, i, ring_head(&thread->sources[i].ring), true);
    if (visit.self_caused)
        break_feedback(&visit);
    watch_turns_take(thread, visit.now);
    if (signal->has_failed_a_call)
        rewind_interrupted_call(signal->context, find_code(&visit.target, visit.pc, false));
    thread->last_signal_pc = visit.pc;
    thread->last_signal_time = visit.now;
    if (runtime.has_hardware_counters)
        counters_leave_handler(thread);
}

bool sampler_sent(const siginfo_t *info)
{
    return cpu_timer_sent(info) || (info->si_code >= POLL_IN && info->si_code <= POLL_HUP);
}

bool sampler_run_on_own_stack(const struct thread *thread, void (*function)(void *), void *argument)
{
    uint8_t *const bottom = thread->signal_stack.ss_sp;
    const uintptr_t room = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom;
    if (room >=
        thread->signal_stack.ss_size) /* we are on a stack of the program's, so ours is idle */
        call_on_stack(argument, function, bottom + thread->signal_stack.ss_size);
    else if (room >= HANDLER_STACK_SIZE)
        function(argument);
    return room >= HANDLER_STACK_SIZE;
}

void sampler_handle(const siginfo_t *info, ucontext_t *context)
{
    const struct thread *thread = current_thread;
    const bool has_failed_a_call = runtime.has_hardware_counters && sampler_sent(info) &&
                                   !cpu_timer_sent(info) && interruptions_note(context);
    if (thread && thread->is_sampling && runtime_is_recording())
        sampler_run_on_own_stack(thread, handle,
                                 &(struct signal){info, context, has_failed_a_call});
}
