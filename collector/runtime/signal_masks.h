/* Keeps our two signals unblocked, while the program sees the mask that it asked for. One that
 * comes from elsewhere while the program has it blocked is put back, and really blocked.
 *
 * At the first sign that the program uses SAMPLE_SIGNAL, we yield it: each thread then samples with
 * SPARE_SIGNAL, and the kernel gets the program's own mask for the first. */
#pragma once

#include "collector/protocol/control.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << ((number - 1) & 63);
}

/* The part of a sigset_t that the kernel has. */
static inline unsigned long *mask_word(sigset_t *set)
{
    return set->__val;
}

static inline uint64_t mask_of(const sigset_t *set)
{
    return set->__val[0];
}

#define OUR_SIGNAL_BITS (signal_bit(SAMPLE_SIGNAL) | signal_bit(SPARE_SIGNAL))

/* At a thread's start. `blocked` is signal_mask_hidden of its creator. */
void signal_mask_take_over(uint64_t blocked);

/* pthread_sigmask as the program sees it. */
int signal_mask_change(int how, const sigset_t *set, sigset_t *old);

/* Those of our signals that the program believes it blocks in this thread. */
uint64_t signal_mask_hidden(void);

/* The signal that this thread samples with. */
int signal_mask_sampling_signal(void);

/* Yields SAMPLE_SIGNAL: in this thread at once, and in the others at their next signal. */
void signal_mask_yield(void);

/* In the handler: yields in this thread too, if another has. */
void signal_mask_follow_yield(ucontext_t *context);

/* In the handler, for a signal that is not ours: true if it has been put back as pending. */
bool signal_mask_hold(siginfo_t *info, ucontext_t *context);

/* Gives the kernel the program's mask, for a new image to inherit. Returns the one to restore. */
uint64_t signal_mask_reveal(void);
