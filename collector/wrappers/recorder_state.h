/* A thread's own writer for wrappers, and who may use it.
 *
 * Signals stay open while it is in use, so one call at a time owns it. A call within that one, from
 * a signal handler say, blocks signals and writes as the sampler does. An owner that the program
 * has jumped out of is found out by the next call. */
#pragma once

#include "collector/wrappers/quick_walk.h"
#include "collector/wrappers/recorder.h"

enum { SIDE_KINDS = BLOCK_KINDS - FIRST_SIDE_BLOCK };

/* A stack is stored as its difference from its writer's last. So a thread that has recorded much
 * spreads its calls over several writers, where most of them meet their own stack again. */
enum { SPREAD_FROM_SIZE = 256 * 1024, SPREAD_BITS = 4, SPREAD_WRITERS = 1 << SPREAD_BITS };

struct side_chain {
    struct chain chain;
    uint64_t time, subject; /* of the last record in its block */
};

struct recorder {
    struct call *volatile owner;
    bool is_torn; /* its chains must not be continued */
    bool has_unfinished, has_language_stack;
    uint64_t commit_before_unfinished;
    uint64_t generation, generation_time; /* of the objects, and when we first saw it */
    struct stack stack;                   /* in `frames` */
    struct side_chain sides[SIDE_KINDS];
    struct side_chain blocked_sides[SIDE_KINDS]; /* for anyone who has all signals blocked */
    struct sample_writer *writer;                /* of the last walk */
    struct sample_writer *spread;                /* SPREAD_WRITERS of them, or NULL */
    struct known_code known;

    /* Large, and touched only at their start. */
    struct sample_writer first_writer;
    uint64_t frames[MAX_STACK_DEPTH];
    struct language_stack language_stack;
};

/* The thread's, mapped when it is first needed; NULL without memory. Needs all signals blocked. */
struct recorder *recorder_of(struct thread *thread);

struct recorder *recorder_take_slowly(struct thread *thread, struct call *call);

static inline uintptr_t seal_of(const struct call *call)
{
    return ~(uintptr_t)call;
}

static inline struct recorder *recorder_give(struct recorder *recorder, struct call *call)
{
    call->seal = seal_of(call);
    recorder->owner = call;
    atomic_signal_fence(memory_order_seq_cst);
    return recorder;
}

/* The calling thread's, now owned by `call`; or NULL. */
static inline struct recorder *recorder_take(struct call *call)
{
    struct thread *thread = current_thread;
    struct recorder *recorder = thread ? thread->recorder : NULL;
    if (recorder && !recorder->owner && !recorder->is_torn)
        return recorder_give(recorder, call);
    return thread ? recorder_take_slowly(thread, call) : NULL;
}

static inline void recorder_release(struct recorder *recorder)
{
    atomic_signal_fence(memory_order_seq_cst);
    recorder->owner = NULL;
}

static inline bool recorder_has_written_much(const struct recorder *recorder)
{
    return recorder->first_writer.chain.total_size >= SPREAD_FROM_SIZE;
}

/* Calls with the same stack pointer mostly have the same stack. */
static inline void recorder_choose_writer(struct recorder *recorder, uint64_t stack_pointer)
{
    recorder->writer = recorder->spread && recorder_has_written_much(recorder)
                           ? &recorder->spread[mix64(stack_pointer) >> (64 - SPREAD_BITS)]
                           : &recorder->first_writer;
}

/* Maps the further writers, once they are due. Needs all signals blocked. */
void recorder_spread(struct recorder *recorder);

/* Makes each writer store its next stack whole. */
void recorder_forget_stacks(struct recorder *recorder);

/* Takes back the unfinished record, if there is one. */
void recorder_withdraw(struct recorder *recorder);

/* Runs function(thread, argument) as the sampler runs: with all signals blocked, on a large stack.
 * A thread that we do not know borrows a state. Does nothing if there is no room for that. */
void recorder_run_blocked(void (*function)(struct thread *, void *), void *argument);
