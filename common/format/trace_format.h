/* The records of BLOCK_TRACE, which stacktally-experiment(5) specifies, and the guesses that their
 * writer and their reader make in step. Uses no library, since the Valgrind tool includes it.
 *
 * A trace is a series of operations, cut into pieces of one record each. A shape describes a
 * stretch of code once, and a run says that it ran. After a piece's operations come the words that
 * its runs read and wrote, as differences from guesses. A piece that restarts depends on none
 * before it. */
#pragma once

#include "common/base/bytes.h"

enum {
    RECORD_TRACE_PIECE = 32,
    TRACE_MOST_INSTRUCTIONS = 255, /* of a shape */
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
    TAG_NO_ACCESS = TAG_SECOND_GUESS | TAG_LENGTH_MASK,
};

/* One word of one access of a shape, as it last happened. */
struct trace_site {
    uint64_t address, stride, gap, word;
    uint64_t mask; /* of the word's bytes */
};

/* The site of the word that starts `offset` bytes into an access. */
static inline struct trace_site trace_site_at(uint32_t offset, uint32_t size)
{
    return (struct trace_site){.mask = size - offset < 8 ? (UINT64_C(1) << 8 * (size - offset)) - 1
                                                         : UINT64_MAX};
}

struct trace_guesses {
    uint64_t first, second;
};

/* An array is walked by a stride; a field or a stack slot lies near the word before it. */
static inline struct trace_guesses trace_guess_address(const struct trace_site *site,
                                                       uint64_t previous)
{
    return (struct trace_guesses){site->address + site->stride, previous + site->gap};
}

static inline void trace_learn_address(struct trace_site *site, uint64_t previous, uint64_t address)
{
    site->stride = address - site->address;
    site->gap = address - previous;
    site->address = address;
}

/* `memory` has what was last seen at each address, or at one of its aliases. */
static inline struct trace_guesses trace_guess_word(const struct trace_site *site,
                                                    const uint64_t memory[TRACE_MEMORY_WORDS])
{
    const uint64_t held = memory[site->address / 8 % TRACE_MEMORY_WORDS];
    return (struct trace_guesses){held >> site->address % 8 * 8 & site->mask, site->word};
}

static inline void trace_learn_word(struct trace_site *site, uint64_t memory[TRACE_MEMORY_WORDS],
                                    struct trace_guesses guesses, uint64_t word)
{
    memory[site->address / 8 % TRACE_MEMORY_WORDS] ^= (word ^ guesses.first)
                                                      << site->address % 8 * 8;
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
