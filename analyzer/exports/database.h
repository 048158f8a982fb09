/* An SQLite database that is filled in memory, a row at a time, and then written out. After its
 * first error it ignores everything, and database_finish reports that. */
#pragma once

#include "common/host/error.h"

#include <stdint.h>
#include <stdio.h>

struct database;

/* NULL if SQLite is not installed. */
struct database *database_new(GError **error);

/* Frees it too. */
bool database_finish(struct database *database, FILE *out, GError **error);

void database_run(struct database *database, const char *statements);

/* Creates a table, which gets the values from then on. A row ends with its last column's. */
void database_begin_table(struct database *database, const char *name, const char *columns);

void database_put_integer(struct database *database, uint64_t value);
void database_put_real(struct database *database, double value);

/* Or NULL, if it is not known. */
void database_put_if_known(struct database *database, bool is_known, uint64_t value);

/* NULL for NULL. The text is made printable, since sqlite3 shows it as it is. */
void database_put_text(struct database *database, const char *text);
