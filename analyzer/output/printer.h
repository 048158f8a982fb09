/* Writes tables and facts in one of the output formats. A format is one file and one struct. */
#pragma once

#include "analyzer/output/table.h"

#include <stdio.h>

struct printer;

struct format {
    const char *name;
    void (*table)(struct printer *printer, const struct report_table *table);
    void (*facts)(struct printer *printer, const struct report_facts *facts);
    const char *before, *between, *after; /* the reports of one document */
};

extern const struct format text_format, csv_format, json_format;

struct printer {
    const struct format *format;
    FILE *out;
    const GArray *metrics;
    const struct catalog *catalog; /* to name the sides */
    /* Of the table in hand. */
    const GArray *choices; /* the columns of text; NULL for as many of the defaults as fit */
    const struct order *order;
    const uint64_t *total; /* what percentages are of */
    /* What has been printed. */
    GHashTable *keys; /* how often each, since the last finish; or NULL */
    GHashTable *warnings_shown;
    bool has_told_of_estimates;
};

/* For text on standard output. Freeing it ends its document. */
struct printer *printer_new(const struct catalog *catalog, const GArray *metrics);
void printer_free(struct printer *printer);

/* Notes that a report begins. Returns how many of that key there have been, with this one. */
unsigned printer_begin(struct printer *printer, const char *key);

static inline bool printer_has_printed(const struct printer *printer, const char *key)
{
    return printer->keys && g_hash_table_contains(printer->keys, key);
}

/* Ends the document, if one is under way. */
void printer_finish(struct printer *printer);

/* For a report that is too long to be a table, and so writes its own rows. */
void json_begin_report(struct printer *printer, const char *key);
void json_put_cell(FILE *out, struct cell cell);
void csv_put_cell(FILE *out, struct cell cell);

/* An object with every metric. */
json_t *metrics_json(const GArray *metrics, const uint64_t *values);
