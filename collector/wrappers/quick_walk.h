/* Walks the calling thread's stack from cached rules alone: no system call, no lock and a few words
 * of stack, so signals need not be blocked. It gives up wherever the full walker has more to do,
 * and that walk then fills the caches for the next time. */
#pragma once

#include "collector/runtime/thread.h"

enum { KNOWN_OBJECTS = 32, KNOWN_STEP_BITS = 9 };

/* A place in a function that has not returned yet. */
struct frame_registers {
    uint64_t pc, sp, fp, base;
};

/* The rule for one return address, in the form that is quickest to apply. The handler's shared
 * cache is denser, which suits a walk with cold caches; wrappers walk with warm ones, and with that
 * cache alone a recorded allocation 32 frames deep costs 40% more. */
struct known_step {
    uint64_t pc;
    int32_t cfa_offset;
    int16_t pc_offset, fp_offset; /* from the CFA; 0 for a register that is kept */
    uint16_t
        last_caller; /* the step that followed: with a right guess, no load waits for another */
    bool is_from_fp, is_hidden, is_outermost;
};

/* The objects that one thread's full walks have lately found in place, and the steps that it has
 * taken in them since. Zero is empty. */
struct known_code {
    uint64_t generation, unloads, valid_until;
    uint32_t count, next;
    uint16_t last_first;
    struct known_object {
        uint64_t start, size, identity;
        bool is_hidden;
    } objects[KNOWN_OBJECTS];
    struct known_step steps[1 << KNOWN_STEP_BITS];
};

/* Gives the caller's registers, as they are once this has returned. */
void frame_registers_capture(struct frame_registers *registers);

/* Fills `stack` with `function`, unless that is 0, and then the frames from `start` outwards. */
bool quick_walk(struct known_code *known, const struct thread *thread,
                const struct frame_registers *start, uint64_t function, uint64_t now,
                struct stack *stack);

/* Adds the objects of the thread's last full walk. Needs all signals blocked. */
void known_code_learn(struct known_code *known, struct thread *thread, uint64_t now);
