#include "collector/runtime/thread.h"

#include "collector/runtime/modules.h"
#include "collector/runtime/next.h"
#include "collector/runtime/own_cost.h"
#include "collector/runtime/sampler.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/signal_stacks.h"
#include "collector/runtime/slabs.h"
#include "collector/runtime/source_rest.h"

#include <errno.h>
#include <linux/prctl.h>
#include <sys/resource.h>
#include <ucontext.h>

enum {
    STACK_TOP_SLACK =
        4096, /* glibc's thread descriptor starts less than this below a stack's top */
    MOST_MAIN_STACK = 128 << 20,
};

THREAD_LOCAL struct thread *current_thread;
uint64_t fiber_exit;

static struct thread *_Atomic all_threads;
/* A stack of states. The bits above an address count its changes, so that a thread which was slow
 * to take the top one cannot mistake it for unchanged. */
#define FREE_LIST_CHANGE (UINT64_C(1) << 48)
static _Atomic uint64_t free_states;
static atomic_uint thread_count, taken_count;
static pthread_key_t exit_key;
static bool has_exit_key;
static THREAD_LOCAL uint32_t own_number; /* while the thread has no state */

static struct thread *create_state(void)
{
    static struct slabs slabs;
    uint8_t *base = slabs_take(&slabs, SIGNAL_STACK_SIZE + sizeof(struct thread), true);
    if (!base)
        return NULL;
    struct thread *thread = (struct thread *)(base + SIGNAL_STACK_SIZE);
    thread->signal_stack = (stack_t){.ss_sp = base, .ss_size = SIGNAL_STACK_SIZE};
    thread->writer.stream = &runtime.stream;
    thread->stack = (struct stack){.frames = thread->frames,
                                   .stack_pointers = thread->stack_pointers,
                                   .capacity = MAX_STACK_DEPTH};
    thread->next = all_threads;
    while (!atomic_compare_exchange_weak(&all_threads, &thread->next, thread))
        continue;
    return thread;
}

static struct thread *state_in(uint64_t top)
{
    return (struct thread *)(uintptr_t)(top % FREE_LIST_CHANGE);
}

static uint64_t top_after(uint64_t top, const struct thread *first)
{
    return top - top % FREE_LIST_CHANGE + FREE_LIST_CHANGE + (uintptr_t)first;
}

static struct thread *take_state(void)
{
    uint64_t top = free_states;
    while (state_in(top) && !atomic_compare_exchange_weak(&free_states, &top,
                                                          top_after(top, state_in(top)->next_free)))
        continue;
    struct thread *thread = state_in(top) ? state_in(top) : create_state();
    if (!thread) {
        runtime_note(NOTE_THREAD_NOT_SAMPLED, ENOMEM);
        return NULL;
    }
    thread->is_taken = true;
    taken_count++;
    return thread;
}

static void end_thread(void *state);

/* Before glibc 2.34, keys come with the thread library, which a plugin may be the first to load. */
static void watch_exits(void)
{
    __typeof__(pthread_key_create) *const create =
        has_exit_key ? NULL : ORIGINAL(pthread_key_create);
    has_exit_key = has_exit_key || (create && create(&exit_key, end_thread) == 0);
}

struct thread *thread_reserve(void)
{
    watch_exits();
    struct thread *thread = take_state();
    if (thread)
        thread->number = ++thread_count;
    return thread;
}

struct thread *thread_borrow(void)
{
    struct thread *thread = take_state();
    if (thread) {
        thread->number = own_number = own_number ? own_number : ++thread_count;
        thread->tid = (pid_t)SYS(SYS_gettid);
    }
    return thread;
}

struct thread *threads_first(void)
{
    return all_threads;
}

bool threads_are_ready(void)
{
    return all_threads;
}

void thread_release(struct thread *thread)
{
    thread->handle = 0;
    thread_times_forget(&thread->times);
    thread->stack_low = thread->stack_high = 0;
    thread->is_taken = false;
    taken_count--;
    uint64_t top = free_states;
    do
        thread->next_free = state_in(top);
    while (!atomic_compare_exchange_weak(&free_states, &top, top_after(top, thread)));
}

struct thread *threads_find(pthread_t handle)
{
    struct thread *thread = all_threads;
    while (thread && thread->handle != handle)
        thread = thread->next;
    return thread;
}

bool threads_hold_in_stack(uint64_t address)
{
    const struct thread *thread =
        thread_stack_holds(current_thread, address) ? current_thread : all_threads;
    while (thread && !thread_stack_holds(thread, address))
        thread = thread->next;
    return thread;
}

static struct thread_identity identity_of(const struct thread *thread)
{
    struct thread_identity identity = {thread->number, (uint32_t)thread->tid, ""};
    SYS(SYS_prctl, PR_GET_NAME, identity.name);
    return identity;
}

void thread_update_name(struct thread *thread)
{
    const struct thread_identity now = identity_of(thread);
    if (!thread_identities_equal(&now, &thread->writer.thread))
        write_thread(&thread->writer, &now);
}

/* Returns the perf clock, if this thread has one. */
static const struct source *open_sources(struct thread *thread)
{
    const struct source *clock = NULL;
    uint32_t incomplete = 0; /* a bit for each metric */
    /* Where events take turns, the first have theirs first, and a brief thread sees no others. */
    const uint32_t first =
        runtime.has_hardware_counters ? runtime.stream_number + thread->number : 0;
    for (uint32_t turn = 0; turn < runtime.source_count; turn++) {
        const uint32_t i = (first + turn) % runtime.source_count;
        const struct source_settings *settings = &runtime.sources[i];
        const uint64_t random = mix64(runtime_now() + ((uint64_t)thread->number << 40) + i);
        const int error = source_open(&thread->sources[i], settings, thread->tid, random);
        if (error)
            runtime_note(settings->is_clock ? NOTE_THREAD_ON_TIMER : NOTE_EVENT_NOT_OPENED, error);
        else if (settings->is_clock)
            clock = &thread->sources[i];
        incomplete |= error && is_hardware_event(&settings->attr) ? 1U << settings->metric : 0;
    }
    /* A metric that lacks one type of core would pass for multiplexed. */
    for (uint32_t i = 0; i < runtime.source_count; i++)
        if (incomplete >> runtime.sources[i].metric & 1)
            source_close(&thread->sources[i]);
    return clock;
}

void thread_resume(struct thread *thread)
{
    if (!thread || thread->is_sampling || !runtime_is_recording())
        return;
    const struct control *control = runtime.control;
    const uint64_t mask = signals_block_all();
    own_cost_begin();
    thread->tid = (pid_t)SYS(SYS_gettid);
    thread_update_name(thread);
    const struct source *clock = open_sources(thread);
    own_cost_end(thread);
    const uint64_t cpu_time = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    thread->timer = (struct cpu_timer){0};
    thread->last_tick.weight = 0;
    if (control->clock_period && (control->has_timer || !clock)) {
        const int error = cpu_timer_start(&thread->timer, thread->tid,
                                          clock ? clock->period : control->clock_period,
                                          clock ? clock->first_period : 0, cpu_time, !clock);
        if (error && !clock)
            runtime_note(NOTE_THREAD_NOT_SAMPLED, error);
    }
    const uint64_t start_time = sys_clock(CLOCK_THREAD_CPUTIME_ID);
    counters_begin(thread);
    for (uint32_t i = 0; i < runtime.source_count; i++)
        source_start(&thread->sources[i], start_time);
    thread->is_sampling = true;
    signals_restore(mask);
}

void thread_suspend(struct thread *thread)
{
    if (!thread || !thread->is_sampling || !runtime_is_recording())
        return;
    const uint64_t mask = signals_block_all();
    own_cost_begin();
    MODULES_CALL(thread_end, thread, thread->exit_rounds >= PTHREAD_DESTRUCTOR_ITERATIONS);
    thread->is_sampling = false;
    counters_end(thread);
    for (uint32_t i = 0; i < runtime.source_count; i++) {
        struct source *source = &thread->sources[i];
        struct counter_reading reading;
        if (runtime.sources[i].target_interval && !is_hardware_event(&runtime.sources[i].attr) &&
            source_read(source, &reading))
            sampler_tally(thread, TALLY_UNSAMPLED, runtime.sources[i].metric,
                          source_rest(source, &reading));
        source_close(source);
    }
    watch_turns_end(thread);
    sampler_finish(thread);
    thread_update_name(thread);
    own_cost_end(thread);
    signals_restore(mask);
}

/* Asks to be called again in each round of destructors, so that the program's own are sampled. */
static void end_thread(void *state)
{
    struct thread *thread = state;
    if (runtime.has_retired)
        return;
    if (++thread->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, thread);
        return;
    }
    thread_suspend(thread);
    own_number = thread->number;
    current_thread = NULL;
    thread_times_end(thread);
    if (signal_stack_remove(thread))
        thread_release(thread);
}

static void begin_with_stack(struct thread *thread, uint64_t top, uint64_t size)
{
    thread->stack_high = top;
    thread->stack_low = size > STACK_TOP_SLACK && size < top ? top - size + STACK_TOP_SLACK : top;
    thread->exit_rounds = 0;
    thread->own_signal.is_owed = false;
    thread->regions = (struct recent_regions){0};
    thread->handle = pthread_self();
    if (has_exit_key)
        pthread_setspecific(exit_key, thread);
    current_thread = thread;
    signal_stack_install(thread);
    signal_mask_take_over(thread->inherited_blocks);
    thread_resume(thread);
    thread_times_begin(thread);
}

void thread_begin(struct thread *thread)
{
    /* glibc puts a thread's descriptor at the top of its stack. */
    const uint64_t top = pthread_self(), here = (uintptr_t)__builtin_frame_address(0);
    begin_with_stack(thread, top, top - here < thread->stack_size ? thread->stack_size : 0);
}

void thread_begin_main(char **environment)
{
    struct thread *thread = thread_reserve();
    struct rlimit limit = {0};
    SYS(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    if (thread) /* the kernel leaves at least the limit free below the stack */
        begin_with_stack(thread, (uintptr_t)environment,
                         limit.rlim_cur < MOST_MAIN_STACK ? limit.rlim_cur : MOST_MAIN_STACK);
}

void threads_init(void)
{
    uint64_t stack[64];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    ORIGINAL(makecontext)(&context, threads_init, 0); /* never run */
#if defined(__x86_64__)
    fiber_exit = *(const uint64_t *)context.uc_mcontext.gregs[REG_RSP];
#else
    fiber_exit = context.uc_mcontext.regs[REGISTER_LINK];
#endif
}

void threads_after_fork(void)
{
    free_states = 0;
    for (struct thread *thread = all_threads; thread; thread = thread->next) {
        for (uint32_t i = 0; thread->is_taken && i < runtime.source_count; i++)
            source_forget(&thread->sources[i]);
        watch_turns_after_fork(thread);
        /* Another thread may have been between two blocks, so only our own is surely mapped. */
        if (thread == current_thread)
            chain_release(&thread->writer.chain, &runtime.stream);
        else
            thread_release(thread);
        thread->writer.chain = (struct chain){0};
        thread->writer.thread.number = 0;
        thread->own_signal = (struct own_signal){0};
        thread->is_sampling = false;
        thread_times_forget(&thread->times);
    }
    thread_count = own_number = 1;
    taken_count = current_thread != NULL;
}

void thread_continue_in_child(void)
{
    if (current_thread) {
        current_thread->number = 1;
        current_thread->regions = (struct recent_regions){0};
        thread_resume(current_thread);
        thread_times_begin(current_thread);
    }
}

bool threads_are_several(void)
{
    return taken_count > 1 && runtime_getpid() == runtime.pid;
}
