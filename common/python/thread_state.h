/* Finds what the interpreter keeps for a thread, in its lists of interpreters and threads.
 *
 * Python's own function for this can reach the dynamic loader, which allocates. Nor does it know
 * about other threads or, before 3.12, about subinterpreters. */
#pragma once

#include "common/python/interpreter.h"
#include "common/python/reader.h"

/* As it was when it was read. */
struct thread_state {
    uint64_t address, interpreter;
    uint64_t handle; /* its thread's pthread_t */
    uint64_t top;    /* as in the layout */
    uint64_t base_frame;
    struct span frames, spare; /* its newest chunk of memory for frames: in use, and free */
    bool has_siblings;
};

/* False unless the state at `address`, which may have been freed, is that thread's. */
bool thread_state_read(const struct interpreter *python, struct reader *reader, uint64_t address,
                       uint64_t handle, struct thread_state *state);

/* The address of the one that the thread has entered last and is running code in, or 0. It takes a
 * system call for each thread of each interpreter. */
uint64_t thread_state_search(const struct interpreter *python, struct reader *reader,
                             uint64_t handle);

/* Visits the states of each interpreter, newest first, for as long as `visit` returns true. */
typedef bool state_visitor(const struct thread_state *state, void *context);
void thread_states_visit(const struct interpreter *python, struct reader *reader,
                         state_visitor *visit, void *context);
