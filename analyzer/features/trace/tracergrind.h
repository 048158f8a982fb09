/* TracerGrind's tables, which -export sqlite adds for an experiment that has a trace. */
#pragma once

#include "analyzer/analysis/printing.h"
#include "analyzer/exports/database.h"

/* Fails if there is a trace, and what is selected of it cannot be exported. */
bool tracergrind_check(const struct analysis *analysis, GError **error);

/* Does nothing if there is no trace. */
void tracergrind_put_tables(const struct analysis *analysis, struct database *database);
