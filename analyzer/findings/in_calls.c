/* The findings that show in what the user's code calls. */
#include "analyzer/analysis/blocking.h"
#include "analyzer/analysis/suggestions.h"
#include "analyzer/findings/evidence.h"
#include "analyzer/load/lasting.h"
#include "analyzer/symbols/function_code.h"
#include "common/format/wait_format.h"

#include <inttypes.h>

#define LARGE_SHARE 0.25
#define NEEDLESS_SHARE 0.15    /* for what a sound program hardly does at all */
#define AROUND_BRIEF_CALL 0.01 /* user time, over the time in the call */
#define CONTENDED_SHARE 0.05   /* of the cost, among the time in locks */

enum {
    LARGEST_SMALL_TRANSFER = 1024, /* bytes, on average */
    /* In nanoseconds. Where there are too few events for the time, it has another cause. */
    LONGEST_SMALL_TRANSFER = 20000,
    LONGEST_FAULT = 300000, /* clears a huge page */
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
    state_finding(evidence, (struct finding){.kind = kind,
                                             portion.frame,
                                             percent,
                                             g_strdup_printf("%.0f%% of %s goes to %s", percent,
                                                             evidence->cost_name, what),
                                             advice,
                                             .is_of_calls = true});
}

static void find_allocation(struct evidence *evidence)
{
    const uint32_t others = ACTIVITY_THROWING | ACTIVITY_FAULTING | ACTIVITY_COLLECTING;
    struct portion portion = cost_of(evidence, ACTIVITY_ALLOCATING | ACTIVITY_FREEING, others);
    /* Memory is freed at a closing brace, where there is nothing to change. */
    const struct frame *allocator = cost_of(evidence, ACTIVITY_ALLOCATING, others).frame;
    portion.frame = allocator ? allocator : portion.frame;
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

static bool may_be_fault(const struct bill *bill, const void *context)
{
    (void)context;
    if (!(bill->activities & ACTIVITY_FAULTING))
        return false;
    const struct site *site = bill->leaf ? bill->leaf->site : NULL;
    const struct instruction *instruction =
        site && site->object ? function_code_instruction(
                                   function_code_at(site->object, site->address), site->address)
                             : NULL;
    return !instruction || instruction->loads || instruction->stores ||
           instruction->control == CONTROL_CALL;
}

/* A tick cannot tell a fault from an interrupt. But only an instruction that touches memory can
 * fault, and the kernel has counted the faults. */
static void find_page_faults(struct evidence *evidence)
{
    if (!is_surely_over(evidence, cost_of(evidence, ACTIVITY_FAULTING, 0), LARGE_SHARE))
        return;
    const struct portion portion = portion_where(evidence, &evidence->cost, may_be_fault, NULL);
    const uint64_t faults = evidence->counted.minor_faults + evidence->counted.major_faults;
    g_autofree char *what = g_strdup_printf("%" PRIu64 " page faults", faults);
    if (is_surely_over(evidence, portion, LARGE_SHARE) &&
        portion.amount <= (double)faults * LONGEST_FAULT)
        state_share(evidence, "page-faults", portion, what,
                    "each first touch of a page costs one, so reuse memory or touch less");
}

/* The cost at one of the user's lines, in one function that makes system calls. */
struct call_site {
    double in_call, around_call;
};

static void *call_site_key(const struct bill *bill)
{
    const struct site *site = bill->leaf ? bill->leaf->site : NULL;
    const void *function =
        site && site->object ? load_object_function(site->object, site->address) : NULL;
    return GSIZE_TO_POINTER(mix64(spot_key(bill->own) + (uintptr_t)function));
}

struct brief_calls {
    GHashTable *sites;
    uint32_t activity;
};

static bool is_brief_call(const struct bill *bill, const void *context)
{
    const struct brief_calls *calls = context;
    const struct call_site *site = g_hash_table_lookup(calls->sites, call_site_key(bill));
    return bill->activities & calls->activity &&
           site->around_call >= AROUND_BRIEF_CALL * site->in_call;
}

/* The kernel's mean is of the whole run, and may owe its smallness to other calls. But only where
 * calls are brief does the way in and out of the kernel show in the user time. */
static struct portion cost_of_brief_calls(const struct evidence *evidence, enum activity activity)
{
    g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const uint32_t user = evidence->analysis->catalog->column_of[MEANS_USER_TIME];
    for (guint i = 0; i < evidence->bills->all->len; i++) {
        const struct bill *bill = evidence->bills->all->pdata[i];
        void *key = call_site_key(bill);
        if (!g_hash_table_contains(sites, key))
            g_hash_table_insert(sites, key, g_new0(struct call_site, 1));
        struct call_site *site = g_hash_table_lookup(sites, key);
        site->in_call +=
            bill->activities & activity ? (double)metric_amount(&evidence->cost, bill->values) : 0;
        site->around_call += (double)bill->values[user];
    }
    return portion_where(evidence, &evidence->cost, is_brief_call,
                         &(struct brief_calls){sites, activity});
}

static void find_small_transfers(struct evidence *evidence, enum activity activity,
                                 struct transfers counted)
{
    if (!is_surely_over(evidence, cost_of(evidence, activity, 0), NEEDLESS_SHARE))
        return;
    const struct portion portion = cost_of_brief_calls(evidence, activity);
    if (!is_surely_over(evidence, portion, NEEDLESS_SHARE) ||
        portion.amount > (double)counted.calls * LONGEST_SMALL_TRANSFER ||
        counted.bytes / counted.calls > LARGEST_SMALL_TRANSFER)
        return;
    const uint64_t mean = (counted.bytes + counted.calls / 2) / counted.calls;
    g_autofree char *what =
        g_strdup_printf("small %s: the run made %" PRIu64 ", of %" PRIu64 " byte%s on average",
                        activity == ACTIVITY_READING ? "reads" : "writes", counted.calls, mean,
                        mean == 1 ? "" : "s");
    state_share(evidence, "small-io", portion, what,
                activity == ACTIVITY_READING
                    ? "read through a buffer, or keep what was read"
                    : "write through a buffer, and flush or close it less often");
}

static bool is_contending(const struct bill *bill, const void *context)
{
    (void)context;
    return bill->activities & ACTIVITY_CONTENDING ||
           (bill->activities & ACTIVITY_LOCKING && bill->activities & ACTIVITY_IN_FUTEX);
}

/* A wait that never ended is a hang, which the overview reports, and no contention. */
static double unfinished_waits(const struct evidence *evidence, uint32_t column,
                               uint32_t activities)
{
    const GArray *unfinished = evidence->profile->unfinished;
    double sum = 0;
    for (guint i = 0; i < unfinished->len; i++) {
        const struct unfinished_sample *wait =
            &g_array_index(unfinished, struct unfinished_sample, i);
        if (wait->column == column &&
            bill_of_node(evidence->bills, wait->node)->activities & activities)
            sum += (double)wait->weight;
    }
    return sum;
}

/* Recorded waits show it also where the lock is held for long, which costs no CPU time. */
static void find_lock_contention(struct evidence *evidence)
{
    static const char advice[] = "hold it for less, or give each thread data of its own";
    const struct analysis *analysis = evidence->analysis;
    const uint32_t locking = ACTIVITY_LOCKING | ACTIVITY_CONTENDING,
                   column = catalog_column(analysis->catalog, SYNC_WAIT_NAME);
    const struct portion waits =
        recorded_portion_where(evidence, SYNC_WAIT_NAME, has_activity, &locking);
    const double waited = waits.amount - unfinished_waits(evidence, column, locking),
                 waiting = waited / (waits.amount + evidence->total);
    if (analysis->catalog->column_of[MEANS_USER_TIME] && waiting >= LARGE_SHARE &&
        waited >= SHORTEST_JUDGED_RUN && waits.samples >= FEWEST_SAMPLES) {
        state_finding(evidence,
                      (struct finding){.kind = "lock-contention",
                                       waits.frame,
                                       100 * waiting,
                                       g_strdup_printf("threads wait for a lock for %.0f%% of the "
                                                       "time in which they would run",
                                                       100 * waiting),
                                       advice,
                                       NULL});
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
