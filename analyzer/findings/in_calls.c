/* The findings that show in what the user's code calls. */
#include "analyzer/analysis/suggestions.h"
#include "analyzer/findings/evidence.h"
#include "common/format/wait_format.h"

#include <inttypes.h>

#define LARGE_SHARE 0.25
#define NEEDLESS_SHARE 0.15  /* for what a sound program hardly does at all */
#define CONTENDED_SHARE 0.05 /* of the cost, among the time in locks */

enum {
    LARGEST_SMALL_TRANSFER = 1024, /* bytes, on average */
    /* In nanoseconds. Where there are too few events for the time, it has another cause. */
    LONGEST_SMALL_TRANSFER = 50000,
    LONGEST_FAULT = 1000000, /* clears a huge page */
};

struct activity_test {
    uint32_t any, none;
};

static bool passes(const struct bill *bill, const void *context)
{
    const struct activity_test *test = context;
    return bill->activities & test->any && !(bill->activities & test->none);
}

static struct portion cost_of(const struct evidence *evidence, uint32_t any, uint32_t none)
{
    return portion_where(evidence, &evidence->cost, passes, &(struct activity_test){any, none});
}

static void state_share(struct evidence *evidence, const char *kind, struct portion portion,
                        const char *what, const char *advice)
{
    const double percent = percent_of_cost(evidence, portion);
    state_finding(evidence, (struct finding){kind, portion.frame, percent,
                                             g_strdup_printf("%.0f%% of %s goes to %s", percent,
                                                             evidence->cost_name, what),
                                             advice, NULL});
}

static void find_allocation(struct evidence *evidence)
{
    const struct portion portion =
        cost_of(evidence, ACTIVITY_ALLOCATING, ACTIVITY_THROWING | ACTIVITY_FAULTING);
    if (is_surely_over(evidence, portion, LARGE_SHARE))
        state_share(evidence, "allocation", portion, "allocating and freeing memory",
                    "avoid the copies, or keep and reuse what was allocated");
}

static void find_exceptions(struct evidence *evidence)
{
    const struct portion portion = cost_of(evidence, ACTIVITY_THROWING, 0);
    if (is_surely_over(evidence, portion, NEEDLESS_SHARE))
        state_share(evidence, "exceptions", portion, "throwing and catching exceptions",
                    "handle so common a case without one");
}

/* A tick cannot tell a fault from an interrupt, but the kernel has counted the faults. */
static void find_page_faults(struct evidence *evidence)
{
    const struct portion portion = cost_of(evidence, ACTIVITY_FAULTING, 0);
    const uint64_t faults = evidence->counted.minor_faults + evidence->counted.major_faults;
    g_autofree char *what = g_strdup_printf("%" PRIu64 " page faults", faults);
    if (is_surely_over(evidence, portion, LARGE_SHARE) &&
        portion.amount <= (double)faults * LONGEST_FAULT)
        state_share(evidence, "page-faults", portion, what,
                    "each first touch of a page costs one, so reuse memory or touch less");
}

static void find_small_transfers(struct evidence *evidence, enum activity activity,
                                 struct transfers counted)
{
    const struct portion portion = cost_of(evidence, activity, 0);
    if (!is_surely_over(evidence, portion, NEEDLESS_SHARE) ||
        portion.amount > (double)counted.calls * LONGEST_SMALL_TRANSFER ||
        counted.bytes / counted.calls > LARGEST_SMALL_TRANSFER)
        return;
    const uint64_t mean = (counted.bytes + counted.calls / 2) / counted.calls;
    g_autofree char *what = g_strdup_printf(
        "%" PRIu64 " %s of %" PRIu64 " byte%s on average", counted.calls,
        activity == ACTIVITY_READING ? "reads" : "writes", mean, mean == 1 ? "" : "s");
    state_share(evidence, "small-io", portion, what,
                activity == ACTIVITY_READING ? "read through a buffer, or keep what was read"
                                             : "write through a buffer, and flush it less often");
}

static bool is_contending(const struct bill *bill, const void *context)
{
    (void)context;
    return bill->activities & ACTIVITY_CONTENDING ||
           (bill->activities & ACTIVITY_LOCKING && bill->activities & ACTIVITY_IN_FUTEX);
}

/* Recorded waits show it also where the lock is held for long, which costs no CPU time. */
static void find_lock_contention(struct evidence *evidence)
{
    static const char advice[] = "hold it for less, or give each thread data of its own";
    const struct analysis *analysis = evidence->analysis;
    const uint32_t locking = ACTIVITY_LOCKING | ACTIVITY_CONTENDING,
                   column = catalog_column(analysis->catalog, SYNC_WAIT_NAME);
    const struct portion waits = portion_where(
        evidence, &(struct metric){.columns = column ? 1U << column : 0}, has_activity, &locking);
    const double waiting = waits.amount / (waits.amount + evidence->total);
    if (analysis->catalog->column_of[MEANS_USER_TIME] && waiting >= LARGE_SHARE) {
        state_finding(evidence,
                      (struct finding){"lock-contention", waits.frame, 100 * waiting,
                                       g_strdup_printf("threads wait for a lock for %.0f%% of the "
                                                       "time in which they would run",
                                                       100 * waiting),
                                       advice, NULL});
        return;
    }
    const struct portion portion = cost_of(evidence, locking, 0);
    if (is_surely_over(evidence, portion, NEEDLESS_SHARE) &&
        is_surely_over(evidence, portion_where(evidence, &evidence->cost, is_contending, NULL),
                       CONTENDED_SHARE))
        state_share(evidence, "lock-contention", portion, "a lock that threads fight over", advice);
}

void find_in_calls(struct evidence *evidence)
{
    find_allocation(evidence);
    find_exceptions(evidence);
    find_page_faults(evidence);
    find_small_transfers(evidence, ACTIVITY_READING, evidence->counted.reads);
    find_small_transfers(evidence, ACTIVITY_WRITING, evidence->counted.writes);
    find_lock_contention(evidence);
}
