/* Source lines and inlined calls of one load object. Only the units that are asked about are read,
 * and only if the archive does not have the answer. What cannot be read is left out and reported,
 * never guessed. Results last as long as the info. */
#pragma once

#include "common/host/error.h"
#include "common/store/companions.h"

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
    const char *name; /* mangled if it has such a name, else with its scope; NULL if unknown */
    bool is_mangled;
    struct source_place declared;
    uint64_t
        identity; /* of generated code: unique among its namesakes; the high half is its line */
};

struct source_frame {
    struct source_function function;
    struct source_place place;
};

struct debug_info;

/* NULL if the file has neither DWARF nor Go's table. The first two arguments must outlive the
 * result. `memo_path` is where the archive keeps earlier answers; it may be NULL. */
struct debug_info *debug_info_open(const struct elf_file *file, struct companions *companions,
                                   const char *memo_path);

struct jit_table;

/* The same for generated code. The table must outlive the result. */
struct debug_info *debug_info_of_jit(struct jit_table *table);

void debug_info_close(struct debug_info *info);

struct source_place debug_info_place(struct debug_info *info, uint64_t address);

/* Fills `frames`, of struct source_frame, with the function that holds `address` and then each
 * call inlined there. There is always at least one. */
void debug_info_frames(struct debug_info *info, uint64_t address, GArray *frames);

/* The compiler of the unit that holds `address`, perhaps with its options; NULL if unknown. */
const char *debug_info_producer(struct debug_info *info, uint64_t address);

/* What could not be read so far, or NULL. The caller frees it. */
char *debug_info_problem(const struct debug_info *info);

/* Archives the answers so far, unless a file that they needed is missing and may yet turn up. */
bool debug_info_save(const struct debug_info *info, GError **error);
