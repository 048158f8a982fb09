/* What the kinds of finding are drawn from, and how they are stated. Only for this folder. */
#pragma once

#include "analyzer/findings/findings.h"

enum { FEWEST_SAMPLES = 16 };

struct evidence {
    const struct analysis *analysis;
    const struct profile *profile;
    const struct bills *bills;
    struct metric cost;    /* CPU time; failing that cycles; failing that it has no columns */
    const char *cost_name; /* as a sentence has it */
    double total;
    /* The kernel's totals over all runs; zeros if a filter or a window has taken only part. */
    struct run_summary counted;
    GArray *findings;
};

/* Some of the bills, and the line that has the most of them. */
struct portion {
    double amount, samples;
    const struct frame *frame; /* NULL if the most have no own code */
};

typedef bool bill_test(const struct bill *bill, const void *context);

/* Of the bills that pass the test, by a metric such as the evidence's `cost`. */
struct portion portion_where(const struct evidence *evidence, const struct metric *metric,
                             bill_test *test, const void *context);

/* The same, by the recorded metric of that name; nothing if it was not recorded. */
struct portion recorded_portion_where(const struct evidence *evidence, const char *name,
                                      bill_test *test, const void *context);

bill_test is_any_bill;

/* A bill_test for those with any of the activities in *(const uint32_t *)context. */
bill_test has_activity;

/* Whether it is at least that share of the cost, beyond the noise of sampling. */
bool is_surely_over(const struct evidence *evidence, struct portion portion, double share);

static inline double percent_of_cost(const struct evidence *evidence, struct portion portion)
{
    return 100 * portion.amount / evidence->total;
}

/* Takes over the finding's texts. Without a `next`, it gets the listing of its frame. */
void state_finding(struct evidence *evidence, struct finding finding);

bool has_finding(const struct evidence *evidence, const char *kind);

/* Each states those of its kinds that hold. */
typedef void finder(struct evidence *evidence);
finder find_in_calls;    /* allocation, small-io, page-faults, exceptions, lock-contention */
finder find_in_runtimes; /* garbage-collection, gil */
finder find_in_code;     /* memory-stall, spinning, unoptimised */
finder find_in_threads;  /* serial, oversubscribed; and it calls the next */

/* blocked. It may take over the blockage's fact. */
struct blockage;
void find_in_waits(struct evidence *evidence, struct blockage *blockage);
