/* The total by rank, and each function's minimum, mean and maximum across ranks. */
#include "analyzer/reports/ranks.h"

#include "analyzer/analysis/warnings.h"
#include "analyzer/load/ranks.h"
#include "analyzer/reports/reports.h"
#include "analyzer/reports/shares.h"

/* Of one value over the ranks so far. A tie goes to the lower rank. */
struct spread {
    double minimum, maximum, sum;
    uint32_t minimum_rank, maximum_rank, count;
};

static void spread_add(struct spread *spread, uint32_t rank, double value)
{
    if (!spread->count || value < spread->minimum) {
        spread->minimum = value;
        spread->minimum_rank = rank;
    }
    if (!spread->count || value > spread->maximum) {
        spread->maximum = value;
        spread->maximum_rank = rank;
    }
    spread->sum += value;
    spread->count++;
}

/* Rounding must not take it past the extremes. */
static double mean_of(const struct spread *spread)
{
    return CLAMP(spread->sum / spread->count, spread->minimum, spread->maximum);
}

/* The share of the maximum that an even spread would save. */
static double imbalance_percent(const struct spread *spread)
{
    return spread->maximum > 0 ? 100 * (1 - mean_of(spread) / spread->maximum) : 0;
}

/* Other filters take samples away, and leave the ranks. */
static GArray *selected_ranks(const struct analysis *analysis)
{
    auto_selection chosen = {0};
    if (analysis->filters[FILTER_PROCESS])
        filter_processes(analysis->filters[FILTER_PROCESS], analysis->catalog, &chosen, NULL);
    return ranks_of(analysis->catalog, &chosen);
}

static bool has_ranks(const GArray *ranks, GError **error)
{
    return ranks->len ||
           fail(error, FAILURE_USAGE,
                "no process here is a rank; record with 'mpirun -np N collect PROGRAM' or 'srun "
                "collect PROGRAM', or see -processes");
}

static void say_spread(struct report_facts *facts, const struct analysis *analysis,
                       const GArray *ranks)
{
    const struct metric *metric = analysis->order.metric;
    const int digits = metric->kind == METRIC_COUNT ? 0 : 3;
    const char *unit = metric->kind == METRIC_TIME ? " s" : "";
    struct spread spread = {0};
    for (guint i = 0; i < ranks->len; i++) {
        const struct rank_group *rank = &g_array_index(ranks, struct rank_group, i);
        const struct amounts total = rank_total(analysis_profile(analysis), rank);
        spread_add(&spread, rank->number, metric_value(metric, total.value));
    }
    facts_say(facts, "By rank",
              "%s from %.*f%s (rank %u) to %.*f%s (rank %u), mean %.*f%s; %.1f%% imbalance",
              metric->name, digits, spread.minimum, unit, spread.minimum_rank, digits,
              spread.maximum, unit, spread.maximum_rank, digits, mean_of(&spread), unit,
              imbalance_percent(&spread));
}

void describe_ranks(const struct analysis *analysis, struct report_facts *facts)
{
    g_autoptr(GArray) all = ranks_of(analysis->catalog, NULL);
    g_autoptr(GArray) ranks = selected_ranks(analysis);
    facts_set(facts, "ranks", json_integer(ranks->len));
    if (ranks->len < all->len)
        facts_say(facts, "Ranks", "%u of %u selected", ranks->len, all->len);
    else if (ranks->len)
        facts_say(facts, "Ranks", "%u; -imbalance compares them by function, and -ranks lists them",
                  ranks->len);
    if (ranks->len > 1 && analysis->catalog->sides.count == 1)
        say_spread(facts, analysis, ranks);
}

static void add_rank(struct report_table *table, const struct profile *profile,
                     const struct rank_group *rank)
{
    const struct run *run = ((const struct process *)rank->processes->pdata[0])->run;
    const char *host = run->rank.host ? run->rank.host : manifest_text(run->manifest, "host");
    bool is_complete = true;
    for (guint i = 0; i < rank->processes->len; i++)
        is_complete &= process_is_complete(rank->processes->pdata[i]);
    struct amounts *total = table_keep(table, g_new(struct amounts, 1));
    *total = rank_total(profile, rank);
    const char *name = table_format(table, "rank %u", rank->number);
    shares_add(table,
               table_format(table, "%s on %s%s", name, host ? host : "?",
                            is_complete ? "" : " (incomplete)"),
               total->value,
               (struct cell[]){text_cell(name), number_cell(rank->number), text_cell(host),
                               number_cell(rank->processes->len), flag_cell(is_complete)});
}

bool report_ranks(const struct analysis *analysis, GError **error)
{
    static const char *const fields[] = {"name", "rank", "host", "processes", "complete", NULL};
    g_autoptr(GArray) ranks = selected_ranks(analysis);
    if (!has_ranks(ranks, error))
        return false;
    struct report_table *table = shares_new(analysis, "ranks", "Ranks", fields);
    for (guint i = 0; i < ranks->len; i++)
        add_rank(table, analysis_profile(analysis), &g_array_index(ranks, struct rank_group, i));
    shares_print(analysis, table, "<No-rank>", USUAL_TEXT_LIMIT);
    if (analysis_prints_text(analysis) && analysis->catalog->sides.count == 1) {
        g_autoptr(report_facts) facts = facts_new("ranks");
        say_spread(facts, analysis, ranks);
        analysis_print_facts(analysis, facts);
    }
    return true;
}

/* A live experiment gains sites after its view was made. They are shown as <Unknown>. */
static uint64_t *measure_part(const struct profile *part, const struct view *view)
{
    const guint count = part->sites.all->len, viewed = view->site_count;
    if (count == viewed)
        return measure_groups(part, view, NULL, view->functions->len);
    g_autofree struct frames_of_site *of_site = g_new(struct frames_of_site, count);
    for (guint i = 0; i < count; i++)
        of_site[i] = view->of_site[i < viewed ? i : SITE_UNKNOWN];
    struct view wider = *view;
    wider.of_site = of_site;
    return measure_groups(part, &wider, NULL, view->functions->len);
}

/* As measure_groups gives it. Each rank's tree is built, measured and freed in turn, so that memory
 * does not grow with their number. */
static uint64_t *measure_rank(const struct analysis *analysis, const struct selection *chosen,
                              const struct rank_group *rank)
{
    const struct profile *whole = analysis_profile(analysis);
    const struct view *view = analysis_view(analysis, false);
    struct load_options options = analysis_load_options(analysis);
    options.selection = chosen;
    options.sites = &whole->sites;
    options.part = rank->processes;
    struct profile *part = profile_load(analysis->catalog, &options);
    uint64_t *values = measure_part(part, view);
    const struct amounts total = rank_total(whole, rank);
    const size_t width = analysis->catalog->width;
    for (size_t i = 0; i < width; i++) {
        const uint64_t unsampled = excess(total.value[i], part->total.value[i]);
        values[2 * width * SITE_UNSAMPLED + i] += unsampled;
        values[2 * width * SITE_UNSAMPLED + width + i] += unsampled;
        values[i] = values[width + i] += unsampled; /* <Total>'s two flavours are the same */
    }
    profile_free(part);
    return values;
}

enum { FIELD_MINIMUM = 4, FIELD_MEAN, FIELD_MAXIMUM };

static void add_function(struct report_table *table, const struct order *order,
                         const struct spread *spread, struct row row)
{
    const struct function *function = row.subject;
    row.cells =
        (struct cell[]){text_cell(function->name),         object_cell(function->object),
                        text_cell(order->metric->name),    text_cell(flavour_names[order->flavour]),
                        real_cell(spread->minimum),        real_cell(mean_of(spread)),
                        real_cell(spread->maximum),        real_cell(imbalance_percent(spread)),
                        number_cell(spread->minimum_rank), number_cell(spread->maximum_rank)};
    table_add(table, row);
}

static double excess_of(const struct row *row)
{
    return row->cells[FIELD_MAXIMUM].real - row->cells[FIELD_MEAN].real;
}

static int by_excess(const void *a, const void *b, void *order)
{
    const double x = excess_of(a), y = excess_of(b);
    return ((const struct order *)order)->is_reversed ? (x > y) - (x < y) : (x < y) - (x > y);
}

static struct report_table *new_imbalance_table(const struct order *order, guint rank_count)
{
    static const char *const fields[] = {
        "name",         "object",       "metric",  "flavour",
        "minimum",      "mean",         "maximum", "imbalance_percent",
        "minimum_rank", "maximum_rank", NULL};
    const enum metric_kind kind = order->metric->kind;
    const char *unit = kind == METRIC_TIME ? "sec." : "";
    const int digits = kind == METRIC_COUNT ? 0 : 3;
    const struct shown_field shown[] = {{"minimum", "Minimum", unit, digits},
                                        {"mean", "Mean", unit, MAX(digits, 1)},
                                        {"maximum", "Maximum", unit, digits},
                                        {"imbalance_percent", "Imbalance", "%", 1},
                                        {"minimum_rank", "Min. at", "rank", 0},
                                        {"maximum_rank", "Max. at", "rank", 0},
                                        {0}};
    struct report_table *table =
        table_new("imbalance",
                  g_strdup_printf("Functions across %u rank%s: %s %s, sorted by %s", rank_count,
                                  rank_count == 1 ? "" : "s", flavour_names[order->flavour],
                                  order->metric->name,
                                  order->is_by_label ? "name" : "the maximum less the mean"),
                  fields, BOTH_FLAVOURS);
    table->shown_fields = table_keep(table, g_memdup2(shown, sizeof shown));
    return table;
}

bool report_imbalance(const struct analysis *analysis, GError **error)
{
    if (analysis->catalog->sides.count > 1)
        return fail(error, FAILURE_USAGE,
                    "-imbalance does not compare experiments; give it one at a time, or compare "
                    "with -ranks");
    g_autoptr(GArray) ranks = selected_ranks(analysis);
    if (!has_ranks(ranks, error))
        return false;
    struct order order = analysis->order;
    order.flavour = order.flavour == INCLUSIVE ? INCLUSIVE : EXCLUSIVE;
    const GPtrArray *functions = analysis_view(analysis, false)->functions;
    auto_selection chosen = analysis_selection_to_load(analysis);
    const size_t width = analysis->catalog->width, size = 2 * width * functions->len;
    g_autoptr(report_table) table = new_imbalance_table(&order, ranks->len);
    uint64_t *sums = table_keep(table, g_new0(uint64_t, size));
    g_autofree struct spread *spreads = g_new0(struct spread, functions->len);
    for (guint i = 0; i < ranks->len; i++) {
        const struct rank_group *rank = &g_array_index(ranks, struct rank_group, i);
        g_autofree uint64_t *values = measure_rank(analysis, &chosen, rank);
        add_values(sums, values, size);
        for (size_t j = 0; j < functions->len; j++)
            spread_add(&spreads[j], rank->number,
                       metric_value(order.metric, measured(values, width, j, order.flavour)));
    }
    for (guint i = 0; i < functions->len; i++) {
        const struct row row = function_row(functions->pdata[i], sums, NULL, width, i);
        if (i == SITE_TOTAL || !are_all_zero(row.values[INCLUSIVE], width))
            add_function(table, &order, &spreads[i], row);
    }
    table_sort(table, 1, &order);
    if (!order.is_by_label) /* a stable sort, so ties stay as in -functions */
        g_qsort_with_data(&g_array_index(table->rows, struct row, 1), (int)table->rows->len - 1,
                          sizeof(struct row), by_excess, &order);
    table->limit = analysis_limit(analysis, USUAL_TEXT_LIMIT);
    analysis_print_table(analysis, table);
    return true;
}
