/* Reads the process's mappings from /proc, which needs none of the loader's locks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct maps_line {
    uint64_t start, end, offset, device, inode;
    bool is_readable, is_executable, is_private;
    const char *path; /* "" or "[name]" without a file; valid during the visit */
};

/* Visits lines in order of address until `visit` returns false. Returns 0 or an error number. */
int maps_visit(bool (*visit)(const struct maps_line *line, void *context), void *context);
