/* What the runtime records about a thread in an OpenMP program; stacktally-experiment(5) specifies
 * it.
 *
 * A sample's words describe the regions that its thread is in, outermost first. Each region has the
 * frames of the thread that began it, as they were then, and REGION_WORDS more. What changes most
 * often comes last, since words are stored as a difference. Safe in a signal handler. */
#pragma once

#include "common/base/chars.h"
#include "common/format/format.h"

#include <stdbool.h>

enum { MAX_REGION_NESTING = 64 };

/* A sample's state: the kind of barrier that its thread is in, if the runtime tells. */
enum barrier_kind { BARRIER_UNKNOWN, BARRIER_IMPLICIT, BARRIER_EXPLICIT };

/* Counted back from a region's last word. An unknown address is 0. */
enum region_word {
    WORD_SUMMARY,
    WORD_TASK, /* where the call that created the running task returned to */
    WORD_BODY, /* the outlined function */
    REGION_WORDS
};

enum region_phase { PHASE_STARTING, PHASE_IN_BODY, PHASE_ENDING };

/* The member is the thread that began the next region, or else the sampled one. */
struct region_summary {
    uint16_t depth; /* the number of frames */
    uint16_t member_number, team_size;
    enum walk_status status;
    enum region_phase phase; /* of the member */
    bool member_began_it;
};

static inline uint64_t region_summary_pack(struct region_summary summary)
{
    return summary.depth | (uint64_t)summary.member_number << 16 |
           (uint64_t)summary.team_size << 32 | (uint64_t)summary.status << 48 |
           (uint64_t)summary.phase << 50 | (uint64_t)summary.member_began_it << 52;
}

static inline struct region_summary region_summary_unpack(uint64_t word)
{
    return (struct region_summary){.depth = (uint16_t)word,
                                   .member_number = (uint16_t)(word >> 16),
                                   .team_size = (uint16_t)(word >> 32),
                                   .status = word >> 48 & 3,
                                   .phase = word >> 50 & 3,
                                   .member_began_it = word >> 52 & 1};
}

/* By its file's base name. Python's wheels bundle copies such as libgomp-a34b3233.so.1. */
static inline bool is_openmp_library(const char *name)
{
    static const char stems[][9] = {"libgomp", "libomp", "libiomp5"};
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++) {
        const char *rest = chars_after(name, stems[i]);
        if (rest && (*rest == '.' || *rest == '-'))
            return true;
    }
    return false;
}
