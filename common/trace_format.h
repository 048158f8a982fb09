/* The records of BLOCK_TRACE, which docs/trace.md specifies, and the guesses that their writer and
 * their reader make in step. Uses no library, since the Valgrind tool includes it.
 *
 * A trace is a series of operations, cut into pieces of one record each. A shape describes a
 * stretch of code once, and a run says that it ran, with how each access differs from a guess. A
 * piece that restarts depends on none before it. */
#pragma once

#include "common/bytes.h"

enum {
    RECORD_TRACE_PIECE = 32,
    TRACE_MOST_INSTRUCTIONS = 255, /* of a shape */
    TRACE_MOST_SITES = 8191,       /* of a shape */
    TRACE_LONGEST_INSTRUCTION = 32,
    TRACE_LONGEST_ACCESS = 4096,
    TRACE_MEMORY_WORDS = 1 << 15,
};

enum trace_machine { TRACE_X86_64, TRACE_AARCH64, TRACE_MACHINES };

/* An operation's first byte. Below TRACE_SHAPE it is a run, made of these fields. */
enum trace_operation {
    RUN_LATEST_SUCCESSOR = 0,
    RUN_EARLIER_SUCCESSOR = 1,
    RUN_NUMBERED = 2,
    RUN_SHAPE_MASK = 3,
    RUN_FALLS_THROUGH = 1 << 2, /* to the address after its last instruction */
    RUN_IS_PART = 1 << 3,
    RUN_DEEPER = 1 << 4,
    RUN_SHALLOWER = 2 << 4,
    RUN_AT_DEPTH = 3 << 4,
    RUN_DEPTH_MASK = 3 << 4,

    TRACE_SHAPE = 64,
    TRACE_SWITCH,
    TRACE_THREAD_CREATE,
    TRACE_THREAD_EXIT,
    TRACE_SIGNAL,
    TRACE_KERNEL_WRITE,
    TRACE_FULL,
};

/* Half of a tag byte: which guess, and how many bytes of difference follow. */
enum {
    TAG_LENGTH_MASK = 7, /* 7 stands for 8 */
    TAG_SECOND_GUESS = 8,
    TAG_DATA_SHIFT = 4,
    TAG_NO_ACCESS = TAG_SECOND_GUESS | TAG_LENGTH_MASK, /* in the address's half */
};

/* One access of one instruction of a shape, as it last happened. */
struct trace_site {
    uint64_t address, stride, gap, word;
};

/* All zero at a restart. */
struct trace_model {
    uint64_t address;                    /* of the last access */
    uint64_t memory[TRACE_MEMORY_WORDS]; /* what was last seen at an address, or at an alias */
};

struct trace_guesses {
    uint64_t first, second;
};

static inline uint64_t trace_mask(unsigned bytes)
{
    return UINT64_MAX >> (64 - 8 * bytes);
}

/* An array is walked by a stride; a field or a stack slot lies near the access before it. */
static inline struct trace_guesses trace_guess_address(const struct trace_model *model,
                                                       const struct trace_site *site)
{
    return (struct trace_guesses){site->address + site->stride, model->address + site->gap};
}

static inline void trace_learn_address(struct trace_model *model, struct trace_site *site,
                                       uint64_t address)
{
    site->stride = address - site->address;
    site->gap = address - model->address;
    site->address = model->address = address;
}

/* Data goes in words of up to 8 bytes, which `mask` covers. */
static inline struct trace_guesses trace_guess_word(const struct trace_model *model,
                                                    const struct trace_site *site, uint64_t address,
                                                    uint64_t mask)
{
    const uint64_t held = model->memory[address / 8 % TRACE_MEMORY_WORDS];
    return (struct trace_guesses){held >> address % 8 * 8 & mask, site->word & mask};
}

static inline void trace_learn_word(struct trace_model *model, struct trace_site *site,
                                    uint64_t address, uint64_t mask, uint64_t word)
{
    uint64_t *held = &model->memory[address / 8 % TRACE_MEMORY_WORDS];
    *held = (*held & ~(mask << address % 8 * 8)) | word << address % 8 * 8;
    site->word = word;
}

/* The two shapes that last ran after a shape, by number; 0 for none. */
struct trace_successors {
    uint32_t latest, earlier;
};

static inline void trace_learn_successor(struct trace_successors *successors, uint32_t shape)
{
    successors->earlier = shape == successors->latest ? successors->earlier : successors->latest;
    successors->latest = shape;
}
