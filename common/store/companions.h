/* The files that go with a load object: its debug file, the file that dwz shares between objects,
 * and split DWARF. Each is looked for in the archive first, and must prove that it belongs. */
#pragma once

#include "common/elf/elf_file.h"
#include "common/host/error.h"

struct companion {
    struct elf_file *file;
    char *archive_path; /* where it belongs in the archive */
    bool is_archived;
};

struct companions {
    const char *experiment;
    const char *object_path;              /* as recorded */
    const char *key;                      /* its archive key, or NULL */
    const char *root;                     /* what to put before each path outside the archive */
    char *(*fetch)(const char *build_id); /* the last resort, which gives a path; or NULL */
    GPtrArray *opened; /* struct companion; owns the files that these functions return */
};

void companions_init(struct companions *companions, const char *experiment, const char *object_path,
                     const char *key);
void companions_clear(struct companions *companions);

/* Where the system keeps the debug file with that ID, of three digits or more. The caller frees it.
 */
char *companions_path_by_build_id(const char *build_id);

/* By build ID, then by the debug link of `object`, which may be NULL. */
const struct elf_file *companions_debug_file(struct companions *companions,
                                             const struct elf_file *object, const char *build_id);

/* NULL too if `file` names none; *is_needed tells which. */
const struct elf_file *companions_shared_dwarf(struct companions *companions,
                                               const struct elf_file *file, bool *is_needed);

/* `belongs` checks a candidate against the unit's identifier, `id`. */
typedef bool companion_check(const struct elf_file *candidate, const void *expected);
const struct elf_file *companions_split_dwarf(struct companions *companions, const char *folder,
                                              const char *name, uint64_t id,
                                              companion_check *belongs);

/* The .dwp file that holds the object's split units, among them that one. */
const struct elf_file *companions_dwarf_package(struct companions *companions, uint64_t id,
                                                companion_check *belongs);

/* Copies into the archive those that were found outside it. */
bool companions_archive(const struct companions *companions, GError **error);
