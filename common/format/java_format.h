/* What the Java module's states, words and facts mean. stacktally-experiment(5) specifies them, and
 * released values never change meaning. Safe in a signal handler. */
#pragma once

#include <stdint.h>

enum java_state {
    JAVA_WALKED,
    JAVA_TRUNCATED,
    JAVA_NO_FRAMES,   /* none, or the JVM is starting or ending */
    JAVA_BOOKKEEPING, /* the runtime is reading a new class's names, or sampling an object */
    /* The failures. */
    JAVA_COLLECTING,
    JAVA_DEOPTIMISING,
    JAVA_UNKNOWN_FRAME,
    JAVA_UNWALKABLE_IN_JAVA,
    JAVA_UNWALKABLE_OUTSIDE,
    JAVA_THREAD_ENDING,
    JAVA_REFUSED,
    /* No failure: as JAVA_NO_FRAMES, while the program is stopped for a garbage collection. */
    JAVA_IN_PAUSE,
    JAVA_STATES
};

enum java_fact {
    JAVA_FACT_CLASS,
    JAVA_FACT_METHOD,
    JAVA_FACT_STUB,
    JAVA_FACT_PATHS,
    JAVA_FACT_TYPE,
    JAVA_FACT_WATCHED /* the first in a companion */
};

/* A companion's facts are numbered from here, clear of the runtime's. */
#define JAVA_FIRST_WATCHED_NUMBER (UINT32_C(1) << 31)

/* Every kind but the first and the last accounts for machine frames, up to the innermost. */
enum java_word_kind {
    JAVA_WORD_METHOD,      /* a Java frame: a method's number, and a position in it */
    JAVA_WORD_NATIVE,      /* that number of frames outside the JVM's generated code */
    JAVA_WORD_STUB,        /* one frame, of the stub of that number */
    JAVA_WORD_INTERPRETED, /* one frame, which runs the method of that number */
    JAVA_WORD_COMPILED,    /* likewise */
    JAVA_WORD_TYPE,        /* ends an allocation's words: the number of the object's type */
};

enum { JAVA_KIND_BITS = 3, JAVA_POSITION_BITS = 17 };

/* As a stub's position: it stands for Java frames that are not on the stack. */
enum { JAVA_FRAMES_MISSING = 1 };

struct java_word {
    uint32_t kind;
    uint32_t number;   /* facts are numbered from 1; 0 is unknown */
    uint32_t position; /* a bytecode index plus one, or 0 */
};

static inline uint64_t java_word_pack(struct java_word word)
{
    return ((uint64_t)word.number << JAVA_POSITION_BITS | word.position) << JAVA_KIND_BITS |
           word.kind;
}

static inline struct java_word java_word_unpack(uint64_t word)
{
    return (struct java_word){(uint32_t)(word % (1 << JAVA_KIND_BITS)),
                              (uint32_t)(word >> (JAVA_KIND_BITS + JAVA_POSITION_BITS)),
                              (uint32_t)((word >> JAVA_KIND_BITS) % (1 << JAVA_POSITION_BITS))};
}
