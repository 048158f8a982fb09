/* What a report hands to the printers: a table of rows with metrics, or a list of facts. */
#pragma once

#include "analyzer/metrics/metric.h"

/* Zero is null. */
struct cell {
    enum {
        CELL_NULL,
        CELL_TEXT,
        CELL_NUMBER,
        CELL_ADDRESS,
        CELL_FLAG,
        CELL_SECONDS,
        CELL_REAL
    } kind;
    union {
        const char *text;
        uint64_t number;
        double real;
    };
};

static inline struct cell text_cell(const char *text)
{
    return (struct cell){text ? CELL_TEXT : CELL_NULL, .text = text};
}

static inline struct cell number_cell(uint64_t number)
{
    return (struct cell){CELL_NUMBER, .number = number};
}

static inline struct cell address_cell(uint64_t address)
{
    return (struct cell){CELL_ADDRESS, .number = address};
}

static inline struct cell seconds_cell(uint64_t nanoseconds)
{
    return (struct cell){CELL_SECONDS, .number = nanoseconds};
}

static inline struct cell real_cell(double real)
{
    return (struct cell){CELL_REAL, .real = real};
}

static inline struct cell flag_cell(bool flag)
{
    return (struct cell){CELL_FLAG, .number = flag};
}

enum row_kind {
    ROW_PLAIN,
    ROW_CALLER, /* of the next plain row */
    ROW_CALLEE, /* of the previous plain row */
    ROW_REMARK, /* only a label, and only in text */
};

struct row {
    enum row_kind kind;
    bool is_hot, is_heading;          /* in a listing */
    const char *label;                /* stands for all the cells in text */
    const uint64_t *values[FLAVOURS]; /* NULL where it has none of that flavour */
    const struct cell *cells;         /* one for each field */
    const void *subject;              /* for the report's own use */
    uint16_t
        significant[FLAVOURS]; /* a bit for each side that differs from the first beyond noise */
    /* With repeated runs. The variances are as from repeats_variances, or NULL; a margin is half
     * the interval around the change in the sort metric, in that metric's unit. */
    const double *run_variances;
    double margin[FLAVOURS];
};

enum layout {
    LAYOUT_LIST,
    LAYOUT_CALLS,   /* blocks of callers, a function and callees */
    LAYOUT_SPOTS,   /* a list whose rows are followed by their callees, which text leaves out */
    LAYOUT_LISTING, /* code, where zeros are left blank and hot rows are marked */
    LAYOUT_FOLDED,  /* in text, just each label and the sort metric */
};

/* A field that text shows as a column. */
struct shown_field {
    const char *field, *heading, *unit;
    int decimals;
};

typedef struct report_table {
    const char *key;           /* in JSON; a command's name */
    char *title;               /* in text */
    const char *const *fields; /* keys in JSON and CSV, ending with NULL */
    unsigned flavours;         /* a bit for each that plain rows have */
    enum layout layout;
    GArray *rows;
    size_t limit;       /* the most rows to print; 0 for all */
    size_t hidden_rows; /* left out by the report itself */
    GPtrArray *owned;
    bool is_by_run;  /* each row belongs to one run, so there is no mean to take */
    bool is_by_line; /* of source */
    bool has_margins;
    bool is_untested;         /* its rows were not measured run by run */
    double drifts[MAX_SIDES]; /* what each side's marks allow for; 0 without -drift on */
    const struct shown_field *shown_fields; /* if set, in place of the metrics; ends with {0} */
} report_table;

#define EXCLUSIVE_ONLY (1U << EXCLUSIVE)
#define BOTH_FLAVOURS (1U << EXCLUSIVE | 1U << INCLUSIVE)

/* Takes over `title`. */
struct report_table *table_new(const char *key, char *title, const char *const fields[],
                               unsigned flavours);
void table_free(struct report_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(report_table, table_free)

/* Frees `memory` with the table, and returns it. */
void *table_keep(struct report_table *table, void *memory);
const char *table_format(struct report_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Copies the row's cells, but nothing that they or the row point to. */
void table_add(struct report_table *table, struct row row);
void table_add_remark(struct report_table *table, const char *label);

size_t table_field_count(const struct report_table *table);

/* How rows are ordered: by a metric, largest first, or by label. */
struct order {
    const struct metric *metric; /* also when ordering by label, for what needs a number */
    enum flavour flavour;
    bool is_by_label, is_reversed;
    enum comparison { COMPARE_OFF, COMPARE_ON, COMPARE_DELTA, COMPARE_RATIO } comparison;
    const struct sides *sides;
};

/* The metric in a mean run of that side. */
double order_side_value(const struct order *order, const uint64_t *values, size_t side);

/* The metric; of compared experiments, the largest of theirs. */
double order_value(const struct order *order, const uint64_t *values);

/* Of the metric, from the first side to the second, in a row that holds means already. */
static inline double row_change(const struct order *order, const struct row *row,
                                enum flavour flavour)
{
    return metric_value(order->metric, side_values(order->sides, row->values[flavour], 1)) -
           metric_value(order->metric, row->values[flavour]);
}

/* Sorts the rows from `first` on. Ties keep a fixed order. */
void table_sort(struct report_table *table, size_t first, const struct order *order);

/* A limit of 0 is none. */
static inline guint up_to_limit(guint count, size_t limit)
{
    return limit && limit < count ? (guint)limit : count;
}

/* Drops the rows past its limit. */
void table_apply_limit(struct report_table *table);

/* Single values: keyed for programs, and as labelled lines for people. */
typedef struct report_facts {
    const char *key;
    json_t *values;
    GPtrArray *labels, *lines;
    bool tells_of_estimates; /* in its lines, so that no note need follow */
} report_facts;

struct report_facts *facts_new(const char *key);
void facts_free(struct report_facts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(report_facts, facts_free)

/* Takes over `value`. */
void facts_set(struct report_facts *facts, const char *key, json_t *value);
void facts_set_count(struct report_facts *facts, const char *key, uint64_t count);
void facts_say(struct report_facts *facts, const char *label, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Sets it, and says it on a line of its own. */
void facts_state_count(struct report_facts *facts, const char *key, const char *label,
                       uint64_t count);
