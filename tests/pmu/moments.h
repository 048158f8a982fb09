/* Stops a thread at a random time and single-steps it, so that an event's instruction, data address
 * and stack are known, and so is each instruction that follows. x86-64 only. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

enum { MOST_STEPS = 64, MOST_FRAMES = 120, LARGEST_COPY = 32 << 10 };

/* A thread that is stopped before the instruction at frames[0]. The others are return addresses:
 * libunwind's at the event, and from there those that calls have pushed. */
struct moment {
    pid_t tid;
    struct user_regs_struct registers;
    uint64_t frames[MOST_FRAMES];
    uint32_t depth;
    uint64_t data_address; /* that the event's instruction loads from, or 0 */
};

/* Exits with STATUS_UNSUPPORTED if ptrace is denied. */
void moment_attach(struct moment *moment, pid_t tid);

/* Runs on for a while, and stops; `at_load`, before the next load. False if the stack is not known
 * there. Ends the program if the thread has ended. */
bool moment_find(struct moment *moment, bool at_load);

/* One instruction, with all the rounds of a repeated one. False if the stack is no longer known. */
bool moment_step(struct moment *moment);

/* Lets it run again, with the signal of a perf event's overflow if `has_overflow`. */
void moment_release(const struct moment *moment, bool has_overflow);
