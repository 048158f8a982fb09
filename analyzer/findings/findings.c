#include "analyzer/analysis/suggestions.h"
#include "analyzer/findings/trunk.h"

#include <math.h>

#define STANDARD_ERRORS 2.0

bool is_any_bill(const struct bill *bill, const void *context)
{
    (void)bill, (void)context;
    return true;
}

bool has_activity(const struct bill *bill, const void *context)
{
    return bill->activities & *(const uint32_t *)context;
}

struct portion portion_where(const struct evidence *evidence, const struct metric *metric,
                             bill_test *test, const void *context)
{
    const GPtrArray *all = evidence->bills->all;
    g_autoptr(GPtrArray) passed = g_ptr_array_new();
    struct portion portion = {0};
    for (guint i = 0; i < all->len; i++) {
        struct bill *bill = all->pdata[i];
        const uint64_t amount = metric_amount(metric, bill->values);
        if (!amount || !test(bill, context))
            continue;
        g_ptr_array_add(passed, bill);
        portion.amount += (double)amount;
        for (uint32_t left = metric->columns; left; left &= left - 1) {
            const int column = __builtin_ctz(left);
            if (bill->values[column]) /* the samples' own column counts those of every metric */
                portion.samples += (double)evidence->profile->quality.samples.value[column] *
                                   (double)bill->values[column] /
                                   (double)evidence->profile->total.value[column];
        }
    }
    g_autoptr(GPtrArray) spots =
        spots_of(passed, evidence->analysis->catalog->width, metric->columns);
    uint64_t most = 0;
    for (guint i = 0; i < spots->len; i++) {
        const struct spot *spot = spots->pdata[i];
        const uint64_t amount = metric_amount(metric, spot->values);
        if (amount > most || (amount == most && spot->frame < portion.frame)) {
            most = amount;
            portion.frame = spot->frame;
        }
    }
    portion.frame = portion.frame && frame_is_own(portion.frame) ? portion.frame : NULL;
    return portion;
}

struct portion recorded_portion_where(const struct evidence *evidence, const char *name,
                                      bill_test *test, const void *context)
{
    const uint32_t column = catalog_column(evidence->analysis->catalog, name);
    return portion_where(evidence, &(struct metric){.columns = column ? 1U << column : 0}, test,
                         context);
}

bool is_surely_over(const struct evidence *evidence, struct portion portion, double share)
{
    if (portion.samples < FEWEST_SAMPLES)
        return false;
    const double measured = portion.amount / evidence->total;
    return measured * (1 - STANDARD_ERRORS * sqrt(fmax(1 - measured, 0) / portion.samples)) >=
           share;
}

/* The line may be in a wrapper such as xmalloc, and the mistake in its caller. */
static const struct frame *usual_caller(const struct evidence *evidence, const struct frame *frame)
{
    const struct glimpses *glimpses = &evidence->profile->glimpses;
    g_autoptr(GArray) nodes = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < glimpses->count; i++)
        if (glimpses->all[i].lot &&
            spot_key(bill_of_node(evidence->bills, glimpses->all[i].node)->own) == spot_key(frame))
            g_array_append_val(nodes, glimpses->all[i].node);
    g_autoptr(GPtrArray) trunk = trunk_of(evidence, nodes);
    for (guint i = trunk->len; i-- && nodes->len >= FEWEST_SAMPLES;)
        if (((const struct frame *)trunk->pdata[i])->function != frame->function)
            return trunk->pdata[i];
    return NULL;
}

bool has_finding(const struct evidence *evidence, const char *kind)
{
    for (guint i = 0; i < evidence->findings->len; i++)
        if (strcmp(g_array_index(evidence->findings, struct finding, i).kind, kind) == 0)
            return true;
    return false;
}

void state_finding(struct evidence *evidence, struct finding finding)
{
    if (!finding.next)
        finding.next =
            finding.frame ? suggest_listing(evidence->analysis, finding.frame)
                          : suggest_report(evidence->analysis, (const char *[]){"-bottomup", NULL});
    if (finding.frame && finding.is_of_calls)
        finding.caller = usual_caller(evidence, finding.frame);
    g_array_append_val(evidence->findings, finding);
}

static struct run_summary kernel_totals(const struct analysis *analysis)
{
    const struct run_summary nothing = {0};
    struct run_summary sum = nothing;
    for (enum filter_kind kind = 0; kind < FILTER_KINDS; kind++)
        if (analysis->filters[kind])
            return nothing;
    const GPtrArray *experiments = analysis->catalog->experiments;
    for (guint i = 0; i < experiments->len; i++) {
        const GPtrArray *runs = ((const struct experiment *)experiments->pdata[i])->runs;
        for (guint j = 0; j < runs->len; j++) {
            const struct run *run = runs->pdata[j];
            if (!run->has_summary || run->manifest->has_window || !run->manifest->follows_children)
                return nothing;
            sum.elapsed += run->summary.elapsed;
            sum.minor_faults += run->summary.minor_faults;
            sum.major_faults += run->summary.major_faults;
            sum.reads.calls += run->summary.reads.calls;
            sum.reads.bytes += run->summary.reads.bytes;
            sum.writes.calls += run->summary.writes.calls;
            sum.writes.bytes += run->summary.writes.bytes;
        }
    }
    return sum;
}

static void clear_finding(void *element)
{
    struct finding *finding = element;
    g_free(finding->fact);
    g_free(finding->next);
}

static int largest_first(const void *a, const void *b)
{
    const double x = ((const struct finding *)a)->percent, y = ((const struct finding *)b)->percent;
    return (x < y) - (x > y);
}

GArray *findings_of(const struct analysis *analysis)
{
    GArray *findings = g_array_new(false, false, sizeof(struct finding));
    g_array_set_clear_func(findings, clear_finding);
    if (analysis->catalog->sides.count > 1 || analysis->catalog->is_exact)
        return findings;
    const uint32_t *column_of = analysis->catalog->column_of;
    const uint32_t samples = 1U << COLUMN_SAMPLES,
                   time = (1U << column_of[MEANS_USER_TIME] | 1U << column_of[MEANS_SYSTEM_TIME]) &
                          ~samples;
    struct evidence evidence = {.analysis = analysis,
                                .profile = analysis_profile(analysis),
                                .bills = analysis_bills(analysis),
                                .cost.columns =
                                    time ? time : 1U << column_of[MEANS_CYCLES] & ~samples,
                                .cost_name = time ? "the CPU time" : "the cycles",
                                .counted = kernel_totals(analysis),
                                .findings = findings};
    evidence.total = (double)metric_amount(&evidence.cost, evidence.profile->total.value);
    find_in_calls(&evidence);
    find_in_code(&evidence);
    find_in_runtimes(&evidence);
    find_in_threads(&evidence);
    g_array_sort(findings, largest_first);
    return findings;
}
