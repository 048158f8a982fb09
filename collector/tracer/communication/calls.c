/* A frame's mode_word is 0, or its task, or 1 more than the struct routine_call that it serves. */
#include "collector/tracer/communication/calls.h"

#include "collector/tracer/communication/access.h"
#include "collector/tracer/communication/routines.h"
#include "collector/tracer/selection.h"
#include "common/base/bytes.h"

#include <pub_tool_poolalloc.h>

enum { FILTER_BITS = 16, IN_ROUTINE = 1, CALLS_IN_POOL = 128 };

enum role {
    ROLE_ROUTINE,
    ROLE_RESOLVER,       /* of an IFUNC: it returns the routine's real address */
    ROLE_STARTS_PROGRAM, /* its first argument is main */
    ROLE_STARTS_THREAD,  /* its third is the thread's function */
    ROLE_MAIN,
    ROLE_THREAD,
};

struct watched {
    VgHashNode node; /* by entry */
    enum role role;
    const struct routine *routine;
};

/* The calls so far of a function and all its clones. */
struct call_count {
    VgHashNode node; /* by a hash of the name, or failing that by entry */
    uint64_t calls;
};

static VgHashTable *watched_functions, *call_counts;
static uint64_t may_be_watched[(1 << FILTER_BITS) / 64]; /* spares most calls a look-up */
static uint32_t *thread_contexts;                        /* by ThreadId */
static PoolAlloc *routine_calls;
static bool finds_tasks;
static const struct selection *task_functions; /* NULL for the default */
static const struct object *program;           /* that has main, once that is known */

static size_t filter_bit(Addr entry)
{
    return (entry ^ entry >> FILTER_BITS) % (1 << FILTER_BITS);
}

static const struct watched *watched_at(Addr entry)
{
    const size_t bit = filter_bit(entry);
    return may_be_watched[bit / 64] >> bit % 64 & 1 ? VG_(HT_lookup)(watched_functions, entry)
                                                    : NULL;
}

static void watch(Addr entry, enum role role, const struct routine *routine)
{
    if (!entry || watched_at(entry))
        return;
    struct watched *watched = VG_(malloc)("comm.watched", sizeof *watched);
    *watched = (struct watched){.node.key = entry, .role = role, .routine = routine};
    VG_(HT_add_node)(watched_functions, watched);
    may_be_watched[filter_bit(entry) / 64] |= UINT64_C(1) << filter_bit(entry) % 64;
    if (role == ROLE_MAIN)
        program = object_at(entry);
}

static UWord hash_of_name(const char *name, size_t length)
{
    UWord hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = mix64(hash + (uint8_t)name[i]);
    return hash;
}

/* What a symbol's name makes of its function: a struct watched, but by a hash of that name. */
static VgHashTable *known_names;

static void add_names(const char *names, enum role role, const struct routine *routine)
{
    for (size_t length; *names; names += length + 1) {
        length = VG_(strcspn)(names, " ");
        struct watched *known = VG_(malloc)("comm.name", sizeof *known);
        *known = (struct watched){
            .node.key = hash_of_name(names, length), .role = role, .routine = routine};
        VG_(HT_add_node)(known_names, known);
    }
}

void comm_calls_start(bool has_tasks)
{
    watched_functions = VG_(HT_construct)("comm.watched");
    known_names = VG_(HT_construct)("comm.names");
    call_counts = VG_(HT_construct)("comm.calls");
    routine_calls = VG_(newPA)(sizeof(struct routine_call), CALLS_IN_POOL, VG_(malloc),
                               "comm.routines", VG_(free));
    thread_contexts = VG_(calloc)("comm.threads", VG_N_THREADS, sizeof *thread_contexts);
    for (const struct routine *routine = string_routines; routine->names; routine++)
        add_names(routine->names, ROLE_ROUTINE, routine);
    for (const struct routine *routine = heap_routines; routine->names; routine++)
        add_names(routine->names, ROLE_ROUTINE, routine);
    finds_tasks = has_tasks;
    task_functions = has_tasks ? selection_create("comm-tasks") : NULL;
    if (has_tasks && !task_functions) {
        add_names("__libc_start_main ", ROLE_STARTS_PROGRAM, NULL);
        add_names("pthread_create ", ROLE_STARTS_THREAD, NULL);
        add_names("main MAIN__ ", ROLE_MAIN, NULL);
    }
}

void comm_object_loaded(const struct object *object)
{
    for (size_t i = 0; i < object->symbol_count; i++) {
        const struct guest_symbol *symbol = &object->symbols[i];
        const struct watched *known =
            symbol->kind == SYMBOL_DATA
                ? NULL
                : VG_(HT_lookup)(known_names,
                                 hash_of_name(symbol->name, VG_(strcspn)(symbol->name, "@")));
        if (known)
            watch(symbol->start,
                  symbol->kind == SYMBOL_IFUNC && known->routine ? ROLE_RESOLVER : known->role,
                  known->routine);
    }
}

void comm_object_unloaded(const struct object *object)
{
    program = program == object ? NULL : program;
    VG_(HT_ResetIter)(watched_functions);
    for (struct watched *watched; (watched = VG_(HT_Next)(watched_functions));) {
        if (watched->node.key >= object->facts.start && watched->node.key < object->facts.end) {
            VG_(HT_remove_at_Iter)(watched_functions);
            VG_(free)(watched);
        }
    }
}

static void act_for(uint64_t word)
{
    struct comm_actor *task = word & IN_ROUTINE ? NULL : (struct comm_actor *)word;
    comm_context.task = task;
    comm_context.number = word & IN_ROUTINE ? 0
                          : task            ? task->context
                                            : thread_contexts[running_thread->tid];
}

void comm_thread_created(const struct guest_thread *thread)
{
    thread_contexts[thread->tid] = comm_new_context();
}

void comm_stack_switched(void)
{
    act_for(top_frame->mode_word);
}

void comm_thread_runs(const struct guest_thread *thread)
{
    comm_heap_yield();
    comm_context.thread = (uint32_t)thread->identity.number;
    comm_stack_switched();
}

static void set_word(struct guest_frame *frame, uint64_t word)
{
    frame->mode_word = word;
    act_for(word);
}

static void begin_routine(struct guest_frame *frame, const struct watched *watched)
{
    struct routine_call *call = VG_(allocEltPA)(routine_calls);
    *call = (struct routine_call){.routine = watched->routine};
    if (watched->role == ROLE_ROUTINE) { /* a resolver's call has no caller */
        call->caller = comm_actor_at(frame->site - 1);
        for (unsigned i = 0; i < ROUTINE_ARGUMENTS; i++)
            call->arguments[i] = stack_argument(i);
        if (call->routine->begin)
            call->routine->begin(call);
    }
    set_word(frame, (uintptr_t)call + IN_ROUTINE);
}

static void end_routine(struct routine_call *call, bool has_returned)
{
    call->result = has_returned ? stack_result() : 0;
    if (!has_returned)
        comm_heap_abandon(call);
    else if (call->caller)
        call->routine->end(call);
    else
        watch(call->result, ROLE_ROUTINE, call->routine);
    VG_(freeEltPA)(routine_calls, call);
}

/* By default, the program's functions that a thread begins with, or that those or main call. */
static bool is_task(const struct guest_frame *frame, const struct watched *watched)
{
    if (task_functions)
        return selection_holds_code(task_functions, frame->entry);
    if (watched && watched->role != ROLE_THREAD)
        return false;
    const struct watched *caller = frame->kind == FRAME_SIGNAL ? NULL : watched_at(frame[-1].entry);
    return (watched || (caller && caller->role >= ROLE_MAIN)) && object_at(frame->entry) == program;
}

/* Whether the compiler has split this off the function that called it, as in "f.cold". */
static bool continues_caller(const struct guest_frame *frame, const struct guest_symbol *symbol,
                             size_t stem)
{
    const char *suffix = symbol->name + stem;
    const struct guest_symbol *caller =
        VG_(strstr)(suffix, ".cold") || VG_(strstr)(suffix, ".part.") ? function_at(frame->site - 1)
                                                                      : NULL;
    return caller && caller->start != symbol->start && VG_(strcspn)(caller->name, ".@") == stem &&
           VG_(strncmp)(caller->name, symbol->name, stem) == 0;
}

static void begin_task(struct guest_frame *frame)
{
    const struct guest_symbol *symbol = function_at(frame->entry);
    const size_t stem = symbol ? VG_(strcspn)(symbol->name, ".@") : 0;
    if (symbol && continues_caller(frame, symbol, stem))
        return;
    const UWord key = symbol ? hash_of_name(symbol->name, stem) : frame->entry;
    struct call_count *count = VG_(HT_lookup)(call_counts, key);
    if (!count) {
        count = VG_(malloc)("comm.count", sizeof *count);
        *count = (struct call_count){.node.key = key};
        VG_(HT_add_node)(call_counts, count);
    }
    set_word(frame, (uintptr_t)comm_new_task(frame->entry, ++count->calls, comm_context.thread));
}

void comm_entered(struct guest_frame *frame)
{
    if (frame->kind == FRAME_ROOT)
        return;
    /* A signal handler is no part of what it interrupts, nor is lazy binding part of a task. */
    if (frame->mode_word &&
        (frame->kind == FRAME_SIGNAL || (!frame[-1].entry && !(frame->mode_word & IN_ROUTINE))))
        set_word(frame, 0);
    const struct watched *watched = watched_at(frame->entry);
    const bool is_in_routine = frame->mode_word & IN_ROUTINE;
    if (watched && (watched->role == ROLE_RESOLVER || (watched->routine && !is_in_routine)))
        begin_routine(frame, watched);
    else if (watched && watched->role == ROLE_STARTS_PROGRAM)
        watch(stack_argument(0), ROLE_MAIN, NULL);
    else if (watched && watched->role == ROLE_STARTS_THREAD)
        watch(stack_argument(2), ROLE_THREAD, NULL);
    else if (finds_tasks && !is_in_routine && is_task(frame, watched))
        begin_task(frame);
}

void comm_left(struct guest_frame *frame, bool has_returned)
{
    if (frame->kind == FRAME_ROOT || frame->mode_word == frame[-1].mode_word)
        return;
    if (frame->mode_word & IN_ROUTINE)
        end_routine((struct routine_call *)(frame->mode_word - IN_ROUTINE), has_returned);
    act_for(frame[-1].mode_word);
}
