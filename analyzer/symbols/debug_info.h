/* Source lines and inlined calls of one load object. Only the units that are asked about are read.
 * What cannot be read is left out and reported, never guessed. Results last as long as the info. */
#pragma once

#include "analyzer/symbols/companions.h"

struct source_file {
    char *path;
    const char *name; /* its last component */
    char *md5;        /* of its text at the build, in hexadecimal, or NULL */
};

struct source_place {
    const struct source_file *file; /* NULL if unknown */
    uint32_t line;                  /* 0 if unknown */
};

/* A function as the source has it, however many copies the compiler made. */
struct source_function {
    const char *name; /* mangled if it has such a name; NULL if unknown */
    bool is_mangled;
    struct source_place declared;
};

struct source_frame {
    struct source_function function;
    struct source_place place;
};

struct debug_info;

/* NULL if the file has no DWARF. Both arguments must outlive the result. */
struct debug_info *debug_info_open(const struct elf_file *file, struct companions *companions);
void debug_info_close(struct debug_info *info);

struct source_place debug_info_place(struct debug_info *info, uint64_t address);

/* Fills `frames`, of struct source_frame, with the function that holds `address` and then each
 * call inlined there. There is always at least one. */
void debug_info_frames(struct debug_info *info, uint64_t address, GArray *frames);

/* What could not be read so far, or NULL. The caller frees it. */
char *debug_info_problem(const struct debug_info *info);
