/* What annotated source and annotated machine code have in common. */
#pragma once

#include "analyzer/analysis/printing.h"
#include "analyzer/symbols/source_text.h"

struct report_table *listing_new(const char *key, char *title, const char *const fields[]);

/* What a title calls the functions that a name has found. It lasts as long as they do. */
const char *listing_subject(const GPtrArray *functions);

/* Marks the rows that come near the heaviest and, in text without -limit 0, elides long stretches
 * with no metrics. Then prints the table. */
void listing_print(const struct analysis *analysis, struct report_table *table);

/* A line of source with its tabs expanded, kept by the table; "" if `text` is NULL or too short. */
const char *listing_line(struct report_table *table, const struct source_text *text, uint32_t line);

/* A remark that is never elided. */
void listing_add_heading(struct report_table *table, const char *label);

/* Warns if the file is missing or has changed. */
void listing_add_caution(const struct analysis *analysis, struct report_table *table,
                         const struct source_file *file, const struct source_text *text);
