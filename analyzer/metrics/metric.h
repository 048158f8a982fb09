/* The metrics that users name, each computed from a row's recorded columns, and the lists by which
 * they choose and sort them. */
#pragma once

#include "analyzer/symbols/catalog.h"

enum flavour { EXCLUSIVE, INCLUSIVE, ATTRIBUTED, FLAVOURS };

extern const char *const flavour_names[FLAVOURS];

struct metric {
    char *name;
    enum metric_kind { METRIC_TIME, METRIC_COUNT, METRIC_RATIO } kind;
    uint32_t columns; /* a bit for each that adds to it */
    uint32_t divisor; /* for a ratio: a column, and a factor */
    double factor;
    bool is_shown; /* by default */
    /* Of -s, -i or -H. Its leaves are functions such as malloc, so inclusive values say more. */
    bool is_of_calls;
    bool is_of_heap; /* which the machine's speed does not change */
    bool is_in_bytes;
    bool is_exact;  /* nothing was left to chance in recording it */
    uint64_t grain; /* for waits: the nanoseconds that a comparison takes for one sample */
};

/* An array of struct metric. The first is the default for sorting. */
GArray *metrics_of(const struct catalog *catalog);

/* NULL if there is none of exactly that name. */
struct metric *metric_named(const GArray *metrics, const char *name);

/* Nanoseconds or events; for a ratio, its numerator. */
uint64_t metric_amount(const struct metric *metric, const uint64_t *values);

/* Seconds, events or the ratio. */
double metric_value(const struct metric *metric, const uint64_t *values);

/* One item of a list such as "e.%cpu:i.%cpu:name". */
struct metric_choice {
    const struct metric *metric; /* NULL for a field */
    const char *field;           /* "name", "size" or "address" */
    enum flavour flavour;
    bool shows_value, shows_percent;
};

/* An array of struct metric_choice that points into `metrics`, or NULL. A metric without a flavour
 * stands for its exclusive and its inclusive value. */
GArray *metric_list_parse(const GArray *metrics, const char *list, GError **error);
GArray *metric_list_default(const GArray *metrics);
