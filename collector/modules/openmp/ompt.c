/* LLVM's libomp tells a tool about regions, tasks and barriers through OMPT. The declarations here
 * follow chapter 4 of OpenMP 5.0. The signal handler never calls into libomp, whose thread-local
 * variables may be allocated on first use. */
#include "collector/modules/openmp/regions.h"
#include "collector/runtime/memory.h"
#include "collector/runtime/thread.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
    EVENT_PARALLEL_BEGIN = 3,
    EVENT_PARALLEL_END = 4,
    EVENT_TASK_CREATE = 5,
    EVENT_TASK_SCHEDULE = 6,
    EVENT_IMPLICIT_TASK = 7,
    EVENT_SYNC_REGION = 23,
    SCOPE_BEGIN = 1,
    TASK_EXPLICIT = 4,
    SYNC_BARRIER_EXPLICIT = 3,
    SYNC_TASKWAIT = 5,
    SYNC_REDUCTION = 7,      /* the kinds from taskwait to this one are no barriers */
    SAVED_ABOVE_FRAME = 128, /* bytes: the return address, and registers saved next to it */
};

union ompt_data {
    uint64_t value;
    void *pointer;
};

struct ompt_frame {
    union ompt_data exit_frame, enter_frame;
    int exit_flags, enter_flags;
};

typedef void any_function(void);
typedef any_function *ompt_lookup(const char *name);

struct ompt_tool {
    int (*initialize)(ompt_lookup *lookup, int device, union ompt_data *data);
    void (*finalize)(union ompt_data *data);
    union ompt_data data;
};

EXPORTED struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime_version);

/* Names a region and its serial number in one word. A worker that had to read the region itself
 * would wait for a cache line, which is much of what a tiny region costs. */
static uint64_t ticket_of(const struct parallel_region *region)
{
    return (uintptr_t)region / CACHE_LINE << SERIAL_BITS | region->serial;
}

/* The end of the frames that libomp has above `sp`, as far as they are surely readable. */
static uint64_t end_of_frames(uint64_t sp, const struct ompt_frame *frame)
{
    const struct thread *thread = current_thread;
    const uint64_t entered = frame ? frame->enter_frame.value : 0;
    const bool is_known = entered - sp <= MAX_COPIED_STACK - SAVED_ABOVE_FRAME;
    const uint64_t wanted = is_known ? entered + SAVED_ABOVE_FRAME : sp + MAX_COPIED_STACK;
    const uint64_t readable =
        thread && thread_stack_holds(thread, sp)
            ? thread->stack_high
            : ((is_known ? entered + sizeof(void *) : sp) | (SMALLEST_PAGE - 1)) + 1;
    return wanted < readable ? wanted : readable;
}

/* Several times as fast as our memcpy. */
static void copy_stack(struct parallel_region *region, uint64_t end)
{
    typedef uint8_t __attribute__((vector_size(16), may_alias, aligned(1))) vector;
    const vector *from = (const vector *)region->sp;
    const size_t count = (end - region->sp) / sizeof *from;
    region->copied_size = count * sizeof *from;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        ((vector *)region->copied)[i] = from[i];
}

/* This frame and libomp's will be gone while the region runs, so they are copied. */
static void on_parallel_begin(union ompt_data *task, const struct ompt_frame *frame,
                              union ompt_data *parallel, unsigned threads, int flags,
                              const void *caller)
{
    (void)task, (void)threads, (void)flags, (void)caller;
    struct parallel_region *region = region_reserve();
    parallel->value = 0;
    if (!region)
        return;
    region->body = NULL;
    region_note_registers(region);
    copy_stack(region, end_of_frames(region->sp, frame));
    region_begin(region);
    parallel->value = ticket_of(region);
}

static void on_parallel_end(union ompt_data *parallel, union ompt_data *task, int flags,
                            const void *caller)
{
    (void)parallel, (void)task, (void)flags, (void)caller;
    region_end();
}

/* A worker hears of its task's end only when it is next needed, so that tells nothing. */
static void on_implicit_task(int endpoint, union ompt_data *parallel, union ompt_data *task,
                             unsigned team_size, unsigned number, int flags)
{
    (void)task, (void)flags;
    if (endpoint != SCOPE_BEGIN || !parallel || !parallel->value)
        return;
    region_join((struct parallel_region *)((parallel->value >> SERIAL_BITS) * CACHE_LINE),
                parallel->value % (1 << SERIAL_BITS), number, team_size);
}

static void on_task_create(union ompt_data *parent, const struct ompt_frame *frame,
                           union ompt_data *task, int flags, int has_dependences,
                           const void *caller)
{
    (void)parent, (void)frame, (void)has_dependences;
    /* libomp wants the data of a wait for dependences left empty. */
    if (flags & TASK_EXPLICIT)
        task->value = (uintptr_t)caller;
}

static void on_task_schedule(union ompt_data *prior, int status, union ompt_data *next)
{
    (void)prior, (void)status;
    if (next)
        membership.task = next->value;
}

static void on_sync_region(int kind, int endpoint, union ompt_data *parallel, union ompt_data *task,
                           const void *caller)
{
    (void)parallel, (void)task, (void)caller;
    if (kind >= SYNC_TASKWAIT && kind <= SYNC_REDUCTION)
        return;
    membership.barrier = endpoint != SCOPE_BEGIN         ? BARRIER_UNKNOWN
                         : kind == SYNC_BARRIER_EXPLICIT ? BARRIER_EXPLICIT
                                                         : BARRIER_IMPLICIT;
}

static int initialize(ompt_lookup *lookup, int device, union ompt_data *data)
{
    (void)device, (void)data;
    int (*const set_callback)(int event, void *callback) = (void *)lookup("ompt_set_callback");
    if (!set_callback)
        return false;
    set_callback(EVENT_PARALLEL_BEGIN, on_parallel_begin);
    set_callback(EVENT_PARALLEL_END, on_parallel_end);
    set_callback(EVENT_IMPLICIT_TASK, on_implicit_task);
    set_callback(EVENT_TASK_CREATE, on_task_create);
    set_callback(EVENT_TASK_SCHEDULE, on_task_schedule);
    set_callback(EVENT_SYNC_REGION, on_sync_region);
    return true;
}

static void finalize(union ompt_data *data)
{
    (void)data;
}

/* libomp takes one tool, so any other goes first: a library's, those that the environment lists,
 * and Archer, which libomp loads for ThreadSanitizer. */
struct ompt_tool *ompt_start_tool(unsigned version, const char *runtime_version)
{
    static struct ompt_tool ours = {initialize, finalize, {0}};
    __typeof__(ompt_start_tool) *const next = dlsym(RTLD_NEXT, "ompt_start_tool");
    struct ompt_tool *other = next ? next(version, runtime_version) : NULL;
    const char *listed = getenv("OMP_TOOL_LIBRARIES");
    const bool is_wanted = other || (listed && *listed) || dlsym(RTLD_DEFAULT, "__tsan_init");
    dlerror(); /* or the program would find our error there */
    return is_wanted || !runtime_is_recording() ? other : &ours;
}
