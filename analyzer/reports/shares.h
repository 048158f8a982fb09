/* Tables whose rows divide the total between them: by thread, by data object and so on. */
#pragma once

#include "analyzer/analysis/printing.h"

/* A table with its <Total> row. The first field is a name. */
struct report_table *shares_new(const struct analysis *analysis, const char *key, const char *what,
                                const char *const fields[]);

/* `values` must outlive the table. */
void shares_add(struct report_table *table, const char *label, const uint64_t *values,
                const struct cell *cells);

/* The same for a row that has only a name. */
void shares_add_named(struct report_table *table, const char *name, const uint64_t *values);

/* Gives what no row has to one named `rest`, then sorts, limits, prints and frees the table. */
void shares_print(const struct analysis *analysis, struct report_table *table, const char *rest,
                  size_t text_limit);
