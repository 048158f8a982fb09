/* Turns what a thread's hardware counters have gained into the program's share.
 *
 * A counter also counts our own handler, which would drown a rare event. And at the thread's end it
 * holds a rest that no sample stands for. All of these need all signals blocked. */
#pragma once

#include "collector/runtime/multiplexing.h"

struct thread;

struct counter_account {
    uint64_t carried;  /* from overflows in our handler, for the program's next sample */
    uint64_t own;      /* what our handler has caused since the last sample */
    uint64_t overhead; /* the same, once samples have been relieved of it */
    uint64_t at_entry; /* the count as the handler began, if it is being measured */
    bool is_measured;
};

/* One thread's. */
struct counters {
    uint32_t signals;
    uint8_t core_type; /* of its last sample */
    atomic_bool is_settled;
    struct counter_account accounts[MAX_SOURCES];
    struct metric_times times[MAX_METRICS];
};

/* Once its sources are open. */
void counters_begin(struct thread *thread);

/* Around the handler's work. */
void counters_enter_handler(struct thread *thread);
void counters_leave_handler(struct thread *thread);

/* For an overflow in the handler. False if it is to be taken as a sample of our own cost. */
bool counters_carry(struct thread *thread, uint32_t source, uint64_t weight);

/* Gives a sample of that source its weight, which may be 0, and its times. */
void counters_weigh(struct thread *thread, uint32_t source, struct sample *sample);

/* Records the rests, before its sources are closed. */
void counters_end(struct thread *thread);

/* The same for all other threads, as the process exits. */
void counters_end_process(struct thread *exiting);
