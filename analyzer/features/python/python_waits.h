/* Tells why a blocked Python thread waits. The interpreter makes its locks, queues and events of
 * the same parts, so that is in the names of the standard library's functions. */
#pragma once

#include "analyzer/features/python/python_sites.h"

/* The machine's frames, outermost first. */
struct machine_stack {
    const uint32_t *sites;
    const uint8_t *roles; /* enum code_role */
    uint32_t count;
};

/* Whether that frame is the interpreter's call to wait for its global lock. */
static inline bool waits_for_gil(const uint8_t *roles, uint32_t index)
{
    return roles[index] == CODE_THREAD_WAIT && index && roles[index - 1] == CODE_INTERPRETER;
}

/* PURPOSE_UNKNOWN for a wait that native code makes by itself, and for most descriptors. */
enum wait_purpose python_wait_purpose(struct python_sites *sites, const struct rewriting *rewriting,
                                      struct machine_stack machine);
