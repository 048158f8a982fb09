/* What all checks share: runs a loop under the real collect and analyzer, and prints verdicts. */
#pragma once

#include "collector/plan/plan.h"
#include "common/host/text.h"

#define LEAST_PROVEN 0.97 /* of the stacks */

struct checker {
    const struct machine *machine;
    char *loops, *experiment; /* paths */
    uint32_t passed, failed;
};

struct run_request {
    const char *title;
    const char *flags;   /* collect's, separated by spaces */
    const char *loop;    /* and its arguments, likewise */
    const char *reports; /* the analyzer's, besides -overview and -functions; or NULL */
    const cpu_set_t *cpus;
    bool has_few_files; /* ulimit -n 1024 */
};

/* The analyzer's JSON, with the loop's own as "known". NULL, once that is reported as a failure. */
json_t *checker_run(struct checker *checker, struct run_request request);

/* The same, unless there is an `obstacle`, which is then reported as something lacking. */
json_t *checker_run_unless(struct checker *checker, const char *obstacle,
                           struct run_request request);

void checker_judge(struct checker *checker, bool is_right, const char *title, const char *format,
                   ...) G_GNUC_PRINTF(4, 5);

/* For a figure with no right answer ("note"), or what the machine does not have ("lacks"). */
void checker_say(const char *verdict, const char *title, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The member at a path of keys that are separated by spaces; or NULL, and as a number 0. */
json_t *member_at(const json_t *json, const char *path);
double number_at(const json_t *json, const char *path);

/* The row of a report that has that name, or NULL. */
json_t *row_named(const json_t *result, const char *report, const char *name);

/* `flavour` is "exclusive" or "inclusive". */
double function_amount(const json_t *result, const char *function, const char *flavour,
                       const char *metric);

/* Judges the 3:1 loop as `flags` sample it, and its stacks. */
void check_split(struct checker *checker, const char *title, const char *flags, const char *metric);
