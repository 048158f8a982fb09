/* Tells whether what we remember of another process still holds, by one system call.
 *
 * A *witness* is a few bytes that would change if their owner's memory were put to another use. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct witness {
    uint64_t address, value;
    uint32_t size; /* at most 8 */
};

/* Whether each in the array still has its value. Neighbours in ascending order are read as one. */
bool witnesses_agree(pid_t tid, const GArray *witnesses);
