/* What an export says about itself, and the names that it uses. Other tools print these as they
 * are, so all are printable. The caller frees each result. */
#pragma once

#include "analyzer/analysis/printing.h"

/* The first experiment's command, as far as it is disclosed. */
char *describe_command(const struct analysis *analysis);

/* Those of analysis_warnings. */
GPtrArray *describe_warnings(const struct analysis *analysis);

/* "1.250 s", or a count. */
char *describe_amount(const struct metric *metric, uint64_t amount);

/* A JSON string of what text_printable gives, or null for NULL. */
json_t *printable_json(const char *text);

struct summed_metric {
    const struct metric *metric;
    char *identifier; /* letters, digits and underscores; unique in any letter case */
};

/* An array of struct summed_metric, with the sort metric first. Ratios are left out. */
GArray *describe_metrics(const struct analysis *analysis);

static inline const struct summed_metric *summed_metric_at(const GArray *metrics, guint index)
{
    return &g_array_index(metrics, struct summed_metric, index);
}

/* Numbers strings in the order first seen, from 0. */
struct string_table {
    GHashTable *numbers;
    GPtrArray *texts;
};

struct string_table string_table_make(void);
void string_table_clear(struct string_table *table);

/* `text` must outlive the table. */
uint32_t string_number(struct string_table *table, const char *text);
