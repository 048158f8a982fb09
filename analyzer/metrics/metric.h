/* The metrics that users name, each computed from a row's recorded columns, and the lists by which
 * they choose and sort them. */
#pragma once

#include "analyzer/load/catalog.h"

enum flavour { EXCLUSIVE, INCLUSIVE, ATTRIBUTED, FLAVOURS };

extern const char *const flavour_names[FLAVOURS];

struct metric {
    char *name;
    enum metric_kind { METRIC_TIME, METRIC_COUNT, METRIC_RATIO } kind;
    uint32_t columns; /* a bit for each that adds to it */
    uint32_t divisor; /* for a ratio: a column, and a factor */
    double factor;
    bool is_shown;                   /* by default */
    enum meaning meaning;            /* MEANS_OTHER unless it is one column */
    const struct feature *feature;   /* that knows it, or NULL */
    bool is_of_calls, ignores_speed; /* as in struct metric_traits */
    bool is_in_bytes;
    bool is_exact;        /* nothing was left to chance in recording it */
    const char *estimate; /* what reports must say of it, if it is one; else NULL */
    uint64_t grain;       /* unless 0, the nanoseconds that a comparison takes for one sample */
};

/* An array of struct metric. The first is the default for sorting. */
GArray *metrics_of(const struct catalog *catalog);

/* NULL if there is none of exactly that name. */
struct metric *metric_named(const GArray *metrics, const char *name);

/* What reports must say of the metrics that are estimates, or NULL. */
const char *metrics_estimate_notice(const GArray *metrics);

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
