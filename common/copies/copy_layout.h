/* Where the frame pointer and the base stand relative to the stack pointer, at each instruction of
 * a function that has unwind tables. The tables say only where its caller's frame is.
 *
 * Unlike flow.h, which takes one path, this joins all paths from the entry: a single alloca on any
 * of them makes the distance variable. Addresses are kept without the bias, so a layout serves
 * every process that maps the file. Not for signal handlers. */
#pragma once

#include "common/unwind/target.h"

struct layout;

/* Bytes from the stack pointer up. They differ after a realignment. */
struct distance {
    int64_t least, most;
};

/* Of the function that begins at `entry`, with its cold parts. NULL if the tables know no function
 * there, or if it cannot be decoded. */
struct layout *layout_read(const struct code_object *object, uint64_t entry);
void layout_free(void *layout);

/* Whether a path from the entry leads to the instruction around `address`. */
bool layout_reaches(const struct layout *layout, const struct code_object *object,
                    uint64_t address);

/* Before the instruction around `address`, for REGISTER_FP, REGISTER_BASE, or BASE_CFA. False if
 * the distance has no known bounds. */
bool layout_distance(const struct layout *layout, const struct code_object *object,
                     uint64_t address, uint32_t reg, struct distance *distance);
