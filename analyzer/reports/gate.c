#include "analyzer/reports/gate.h"

#include "analyzer/analysis/comparing.h"
#include "analyzer/analysis/repeats.h"
#include "analyzer/analysis/warnings.h"
#include "analyzer/reports/reports.h"

#include <math.h>

#define CANNOT "-fail_on_regression cannot compare: "

static char *ending_of(const struct run_summary *summary)
{
    return summary->fatal_signal ? g_strdup_printf("was ended by signal %d", summary->fatal_signal)
                                 : g_strdup_printf("exited with %d", summary->exit_status);
}

/* A run that stopped early is no faster. */
static bool check_endings(const struct catalog *catalog, GError **error)
{
    const struct experiment *first = NULL;
    const struct run_summary *usual = NULL;
    for (guint i = 0; i < catalog->experiments->len; i++) {
        const struct experiment *experiment = catalog->experiments->pdata[i];
        const struct run_summary *ending = NULL;
        for (guint j = 0; j < experiment->runs->len; j++) {
            const struct run *run = experiment->runs->pdata[j];
            if (!run->has_summary)
                return fail(error, FAILURE_INPUT,
                            CANNOT
                            "%s is still being recorded, or collect was killed; record again",
                            experiment->path);
            if (run->summary.exit_status != STATUS_UNKNOWN && (!ending || !ending->exit_status))
                ending = &run->summary;
        }
        if (ending && usual && ending->exit_status != usual->exit_status) {
            g_autofree char *one = ending_of(usual), *other = ending_of(ending);
            return fail(error, FAILURE_INPUT,
                        CANNOT
                        "the exit status differs, so the programs may not have done the same "
                        "work: that of %s %s, and that of %s %s",
                        first->path, one, experiment->path, other);
        }
        first = usual ? first : experiment;
        usual = usual ? usual : ending;
    }
    return true;
}

static bool check_metric(const struct analysis *analysis, GError **error)
{
    const struct catalog *catalog = analysis->catalog;
    const struct metric *metric = analysis->order.metric;
    if (metric->kind == METRIC_RATIO)
        return fail(error, FAILURE_USAGE,
                    CANNOT "%s is a ratio, which has no test; -sort by a time or a count",
                    metric->name);
    uint32_t anywhere = 0, everywhere = UINT32_MAX;
    for (uint32_t side = 0; side < catalog->sides.count; side++) {
        anywhere |= catalog_recorded_columns(catalog, side);
        everywhere &= catalog_recorded_columns(catalog, side);
    }
    if (everywhere && !(metric->columns & anywhere & ~everywhere))
        return true;
    return everywhere
               ? fail(error, FAILURE_INPUT,
                      CANNOT "not every experiment recorded the metric %s; -sort by one that "
                             "all have, such as %s",
                      metric->name, catalog->columns[__builtin_ctz(everywhere)].name)
               : fail(error, FAILURE_INPUT,
                      CANNOT "the experiments have no metric in common; record them with the "
                             "same options");
}

static bool check_samples(const struct analysis *analysis, GError **error)
{
    const struct catalog *catalog = analysis->catalog;
    const uint64_t *total = analysis_profile(analysis)->total.value;
    const enum meaning meaning = analysis->order.metric->meaning;
    /* A program that only waits has wall, but no samples. */
    const bool is_of_wall = meaning == MEANS_WALL || meaning == MEANS_WALL_BLOCKED;
    for (guint i = 0; i < catalog->experiments->len; i++) {
        const uint64_t *own = sides_have_repeats(&catalog->sides)
                                  ? analysis_profile_of(analysis, i)->total.value
                                  : total;
        const uint64_t *values = side_values(&catalog->sides, own, side_of(&catalog->sides, i));
        if (!values[COLUMN_SAMPLES] && !(is_of_wall && values[catalog->column_of[MEANS_WALL]]))
            return fail(error, FAILURE_INPUT,
                        CANNOT "%s has no samples, or the filters leave none; give the program "
                               "more work",
                        ((const struct experiment *)catalog->experiments->pdata[i])->path);
    }
    if (!profile_is_complete(analysis_profile(analysis)))
        return fail(error, FAILURE_INPUT,
                    CANNOT "an experiment is incomplete, as -overview explains; record it again, "
                           "with -F off if a child must outlive the program");
    for (uint32_t side = 1; side < catalog->sides.count; side++) {
        const struct noise noise = comparison_noise(analysis, side);
        if (!noise.metric->is_of_calls && !noise_can_test(&noise, total))
            return fail(error, FAILURE_INPUT,
                        CANNOT "there are too few samples of %s; give the program more work, or "
                               "record with a shorter period",
                        noise.metric->name);
    }
    return true;
}

/* The first side against one other. */
struct trial {
    const struct analysis *analysis;
    uint32_t side;
    double factor; /* the most that is allowed */
    /* Shows only functions that both sides have; the others' cost is their callers'. So a function
     * that is renamed, moved, inlined or split off changes nothing. */
    struct view *view;
    const uint64_t *values;
    struct tree *calls;
};

static double mean_of(const struct trial *trial, const uint64_t *values, bool is_after)
{
    return order_side_value(&trial->analysis->order, values, is_after ? trial->side : 0);
}

static double rise_of(const struct trial *trial, const uint64_t *values)
{
    return mean_of(trial, values, true) - mean_of(trial, values, false);
}

static const uint64_t *values_of(const struct trial *trial, const uint64_t *all, size_t function,
                                 enum flavour flavour)
{
    return measured(all, trial->analysis->catalog->width, function, flavour);
}

static struct view *view_of_shared(const struct trial *trial)
{
    const struct view *whole = analysis_view(trial->analysis, false);
    const guint count = whole->functions->len;
    g_autofree uint64_t *values =
        measure_groups(analysis_profile(trial->analysis), whole, NULL, count);
    g_autofree bool *is_hidden = g_new0(bool, count);
    for (size_t i = SPECIAL_SITES; i < count; i++) {
        const uint64_t *inclusive = values_of(trial, values, i, INCLUSIVE);
        is_hidden[i] =
            mean_of(trial, inclusive, false) <= 0 || mean_of(trial, inclusive, true) <= 0;
    }
    return view_without(whole, is_hidden);
}

/* For each function: what it gained from callers that did not call it before, as far as their own
 * cost fell. It was inlined in them. */
static double *gains_from_inlining(const struct trial *trial)
{
    double *gains = g_new0(double, trial->view->functions->len);
    for (struct call call = {0}; next_call(trial->calls, &call);) {
        if (mean_of(trial, call.to_caller, false) > 0)
            continue;
        const double fall =
            -rise_of(trial, values_of(trial, trial->values, call.caller, EXCLUSIVE));
        gains[call.callee] += fmax(fmin(mean_of(trial, call.to_caller, true), fall), 0);
    }
    return gains;
}

/* Time without a sample comes in whole ticks, and from whatever the host does meanwhile. */
static bool is_within_blur(const struct trial *trial, const struct row *row)
{
    const double least_share = 0.02, least_seconds = 0.02;
    const double total =
        mean_of(trial, values_of(trial, trial->values, SITE_TOTAL, INCLUSIVE), false);
    return ((const struct function *)row->subject)->number == SITE_UNSAMPLED &&
           trial->analysis->order.metric->kind == METRIC_TIME &&
           rise_of(trial, row->values[EXCLUSIVE]) < least_share * total + least_seconds;
}

/* A function whose callee was inlined in it has more of its own, but no more in all. */
static bool has_regressed(const struct trial *trial, const struct row *row, double inlining)
{
    const double rise = rise_of(trial, row->values[EXCLUSIVE]),
                 real = fmin(rise, rise_of(trial, row->values[INCLUSIVE])) - inlining;
    return row->significant[EXCLUSIVE] >> trial->side & 1 && rise > 0 && real > rise / 2 &&
           !is_within_blur(trial, row) &&
           real > (trial->factor - 1) * mean_of(trial, row->values[EXCLUSIVE], false);
}

/* The costliest function that only the later side has, if it explains most of the rise. */
static const char *newcomer_under(const struct trial *trial, const struct row *row)
{
    const struct view *whole = analysis_view(trial->analysis, false);
    const uint32_t caller = ((const struct function *)row->subject)->number;
    struct tree *calls = measure_calls(analysis_profile(trial->analysis), whole);
    const char *name = NULL;
    double most = rise_of(trial, row->values[EXCLUSIVE]) / 2;
    for (struct call call = {0}; next_call(calls, &call);) {
        const double amount = mean_of(trial, call.to_caller, true);
        if (call.caller == caller && amount > most &&
            are_all_zero(values_of(trial, trial->values, call.callee, INCLUSIVE),
                         trial->analysis->catalog->width)) {
            most = amount;
            name = ((const struct function *)whole->functions->pdata[call.callee])->label;
        }
    }
    tree_free(calls);
    return name;
}

static void announce(const struct trial *trial, const struct report_table *table,
                     const struct row *row)
{
    const double before = mean_of(trial, row->values[EXCLUSIVE], false),
                 after = mean_of(trial, row->values[EXCLUSIVE], true);
    const char *newcomer = newcomer_under(trial, row);
    g_autofree char *side = catalog_side_name(trial->analysis->catalog, trial->side);
    g_autoptr(GString) rise = g_string_new("new");
    if (before > 0)
        g_string_printf(rise, "up %.1f%%", 100 * (after / before - 1));
    if (before > 0 && table->has_margins)
        g_string_append_printf(rise, " +-%.1f", 100 * row->margin[EXCLUSIVE] / before);
    say("regression in %s: the %s of %s%s%s is %s, from %g to %g", side,
        trial->analysis->order.metric->name, row->label, newcomer ? " with its new callee " : "",
        newcomer ? newcomer : "", rise->str, before, after);
}

static bool try_side(const struct analysis *analysis, uint32_t side, double percent)
{
    static const char *const no_fields[] = {NULL};
    struct trial trial = {.analysis = analysis, .side = side, .factor = 1 + percent / 100};
    trial.view = view_of_shared(&trial);
    const guint count = trial.view->functions->len;
    g_autoptr(report_table) table = table_new("gate", NULL, no_fields, BOTH_FLAVOURS);
    trial.values =
        table_keep(table, measure_groups(analysis_profile(analysis), trial.view, NULL, count));
    trial.calls = measure_calls(analysis_profile(analysis), trial.view);
    g_autofree double *variances = repeats_variances(analysis, trial.view, NULL, count),
                      *gains = gains_from_inlining(&trial);
    for (size_t i = 0; i < count; i++)
        if (i != SITE_OVERHEAD)
            table_add(table, function_row(trial.view->functions->pdata[i], trial.values, variances,
                                          analysis->catalog->width, i));
    table_sort(table, 1, &analysis->order);
    comparison_mark(analysis, table);
    if (table->drifts[side] > 0)
        say("-drift on allows for a change of %+.1f%% in everything",
            100 * (table->drifts[side] - 1));
    bool is_found = false;
    for (guint i = 0; i < table->rows->len; i++) {
        const struct row *row = &g_array_index(table->rows, struct row, i);
        if (has_regressed(&trial, row, gains[((const struct function *)row->subject)->number])) {
            announce(&trial, table, row);
            is_found = true;
        }
    }
    tree_free(trial.calls);
    view_free(trial.view);
    return is_found;
}

bool gate_check(const struct analysis *analysis, double percent, bool *is_found, GError **error)
{
    if (analysis->catalog->sides.count == 1)
        return fail(error, FAILURE_USAGE,
                    CANNOT "-compare off has summed the experiments; drop it");
    if (!check_metric(analysis, error) || !check_endings(analysis->catalog, error) ||
        !check_samples(analysis, error))
        return false;
    for (uint32_t side = 1; side < analysis->catalog->sides.count; side++)
        *is_found |= try_side(analysis, side, percent);
    return true;
}
