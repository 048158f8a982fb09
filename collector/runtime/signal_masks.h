/* Keeps the sampling signal unblocked, while the program sees the mask that it asked for.
 *
 * If a signal of that number from elsewhere arrives while the program has it blocked, it is put
 * back and really blocked, and that thread's sampling waits until the program has taken it. */
#pragma once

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

/* At a thread's start. `is_blocked` is its creator's view. */
void signal_mask_take_over(bool is_blocked);

/* pthread_sigmask as the program sees it. */
int signal_mask_change(int how, const sigset_t *set, sigset_t *old);

/* Whether the program believes that it blocks the sampling signal in this thread. */
bool signal_mask_program_blocks(void);

/* In the handler, for a signal that is not ours: true if it has been put back as pending. */
bool signal_mask_hold(siginfo_t *info, ucontext_t *context);

/* Gives the kernel the program's mask, for a new image to inherit. Returns the one to restore. */
uint64_t signal_mask_reveal(void);
