/* What the runtime keeps for each thread, and the start and end of its sampling.
 *
 * A state has the thread's signal stack below it. States are never unmapped: the
 * next thread reuses one, with its half-filled block. */
#pragma once

#include "collector/runtime/counters.h"
#include "collector/runtime/cpu_timer.h"
#include "collector/runtime/data_places.h"
#include "collector/runtime/languages.h"
#include "collector/runtime/leaps.h"
#include "collector/runtime/objects.h"
#include "collector/runtime/own_signal.h"
#include "collector/runtime/runtime.h"
#include "collector/runtime/source.h"
#include "collector/runtime/thread_times.h"
#include "collector/runtime/watch_turns.h"
#include "collector/writer/sample_writer.h"
#include "common/unwind/walk.h"

#include <pthread.h>

enum { SIGNAL_STACK_SIZE = 512 * 1024 };

struct thread {
    struct thread *next; /* in the list of all states */
    struct thread *_Atomic next_free;
    atomic_bool is_taken;
    _Atomic pthread_t handle;
    uint32_t number;
    pid_t tid; /* as of the last thread_resume */
    uint64_t stack_low, stack_high;
    stack_t signal_stack;
    uint32_t exit_rounds;

    /* From the creating thread. */
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
    uint64_t inherited_blocks;

    bool is_sampling;
    struct cpu_timer timer;
    struct thread_times times;

    /* The handler's. */
    struct recent_objects objects;
    struct recent_regions regions;
    uint64_t generation, generation_time, last_signal_time, last_signal_pc;
    uint32_t sample_count, fruitless_signals;
    struct own_signal own_signal;
    struct stack stack;                          /* of the last walk, in `frames` */
    const struct language_stack *language_stack; /* the same, or NULL */
    bool is_describing;      /* so a call that a virtual machine makes now is of our making */
    struct sample last_tick; /* which has that stack, unless its weight is 0 */
    void *language_rooms[LANGUAGES]; /* see languages_room */
    struct recorder *recorder;       /* the wrappers', mapped when it is first needed */
    struct source sources[MAX_SOURCES];
    struct counters counters;
    struct watch_turns watch_turns;
    struct leap_watch leap_watch;

    /* Large, and touched only at their start. */
    struct sample_writer writer;
    uint64_t frames[MAX_STACK_DEPTH], stack_pointers[MAX_STACK_DEPTH];
    struct language_stack language_stacks[LANGUAGES]; /* the first is for several together */
};

extern THREAD_LOCAL struct thread *current_thread; /* NULL in a thread that we do not know */

/* These four are not for signal handlers. */
void threads_init(void);
void thread_begin_main(char **environment);
/* A state for a thread about to be made, or NULL. Hand it to thread_begin or thread_release. */
struct thread *thread_reserve(void);
void thread_begin(struct thread *thread);

/* False while the runtime is starting. */
bool threads_are_ready(void);

/* A state for the calling thread, which has none, to record with for a moment. It samples nothing.
 * Hand it to thread_release before signals are unblocked. */
struct thread *thread_borrow(void);

void thread_release(struct thread *thread);

/* The list of all states, taken or not. */
struct thread *threads_first(void);

/* Stop and restart the calling thread's sampling. Both accept NULL, and repeats. */
void thread_suspend(struct thread *thread);
void thread_resume(struct thread *thread);

/* In a forked child: drop what belongs to the parent, then sample the one thread anew. */
void threads_after_fork(void);
void thread_continue_in_child(void);

/* Records the thread's name if it has changed. Needs all signals blocked. */
void thread_update_name(struct thread *thread);

static inline bool thread_stack_holds(const struct thread *thread, uint64_t address)
{
    return address >= thread->stack_low && address < thread->stack_high;
}

struct thread *threads_find(pthread_t handle);
bool threads_hold_in_stack(uint64_t address);

/* Where makecontext makes a fiber's first function return to. */
extern uint64_t fiber_exit;

/* Whether more than one thread is alive, or about to be. False in a vfork child. */
bool threads_are_several(void);
