/* One unit's table of files, and its rows from address to line. */
#pragma once

#include "analyzer/symbols/debug_info.h"
#include "analyzer/symbols/dwarf_access.h"

struct line_table {
    GPtrArray *files; /* struct source_file by DWARF's file number; not owned, and NULL in gaps */
    GArray *rows;     /* ranges, whose values are a file number << 32 | a line */
};

/* `known_files`, from path to struct source_file, owns the files and is shared between units. */
GHashTable *source_files_new(void);
const struct source_file *source_files_intern(GHashTable *known_files, const char *path,
                                              const char *md5);
struct line_table *line_table_read(struct entry unit, GHashTable *known_files);
void line_table_free(struct line_table *table);

struct source_place line_table_place(const struct line_table *table, uint64_t file, uint64_t line);
struct source_place line_table_find(const struct line_table *table, uint64_t address);
