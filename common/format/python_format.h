/* What the Python module's states, words and facts mean. stacktally-experiment(5) specifies them,
 * and released values never change meaning. Safe in a signal handler.
 *
 * An evaluator is one call of the C function that runs bytecode, and a run is the Python frames
 * that it is running. A sample's words are its runs, outermost first. Each is an anchor, which says
 * where among the machine's frames its evaluator is, and then a word for each frame. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum python_fact { PYTHON_FACT_INTERPRETER, PYTHON_FACT_FILE, PYTHON_FACT_FUNCTION };

/* Who has recorded a fact about an interpreter. collect reads only blocked stacks. */
enum python_finder { FOUND_BY_RUNTIME, FOUND_BESIDE_RUNTIME, FOUND_WITHOUT_RUNTIME };

/* The numbers of collect's facts have this bit, and the runtime's do not. */
#define PYTHON_COMPANION_FACT (UINT32_C(1) << 31)

/* The first version whose functions know their qualified names. */
enum { PYTHON_QUALIFIES_NAMES = 11 };

/* A sample's state is these flags and, above them, how many machine frames are in the interpreter's
 * file. */
enum python_flag {
    PYTHON_LACKS_INNER = 1 << 0, /* frames, which could not be read */
    PYTHON_LACKS_OUTER = 1 << 1,
    PYTHON_GIL_AWAITED = 1 << 2, /* the thread holds it, and another waits for it */
};

enum { PYTHON_FLAG_BITS = 4, PYTHON_LINE_BITS = 24 };

/* `ordinal` counts the machine frames in the interpreter's file, from 1 for the outermost. It is 0
 * for an evaluator that the walk did not reach. */
static inline uint64_t python_anchor_word(uint32_t ordinal)
{
    return (uint64_t)ordinal << 1 | 1;
}

/* Either is 0 if it is unknown. Facts are numbered from 1. */
static inline uint64_t python_frame_word(uint32_t function, uint32_t line)
{
    return ((uint64_t)function << PYTHON_LINE_BITS | (line >> PYTHON_LINE_BITS ? 0 : line)) << 1;
}

static inline bool python_word_is_anchor(uint64_t word)
{
    return word & 1;
}

static inline uint32_t python_word_ordinal(uint64_t word)
{
    return (uint32_t)(word >> 1);
}

static inline uint32_t python_word_function(uint64_t word)
{
    return (uint32_t)(word >> (PYTHON_LINE_BITS + 1));
}

static inline uint32_t python_word_line(uint64_t word)
{
    return (uint32_t)(word >> 1) % (1U << PYTHON_LINE_BITS);
}

#define INTERPRETER_TIME_NAME "py-interpreter"
#define NATIVE_TIME_NAME "py-native"
#define GIL_CONTENDED_NAME "gil-contended"
#define GIL_WAIT_NAME "<Waiting-for-GIL>"
