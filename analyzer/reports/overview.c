/* What was run, the totals, and how far to trust them. */
#include "analyzer/analysis/blocking.h"
#include "analyzer/analysis/warnings.h"
#include "analyzer/reports/ranks.h"
#include "analyzer/reports/reports.h"
#include "common/host/text.h"

#include <inttypes.h>

enum { MOST_PARTS_SHOWN = 4 };

static const char *detail(const struct manifest *manifest, const char *key)
{
    const char *text = manifest_text(manifest, key);
    return text ? text : "?";
}

/* Of a part's runs: the longest time, and the earliest failure, for which a launcher ends the
 * others. False unless all have ended. */
static bool sum_endings(const struct experiment *experiment, const struct manifest *part,
                        struct run_summary *sum)
{
    const struct run_summary *cause = NULL;
    uint64_t longest = 0;
    for (guint i = 0; i < experiment->runs->len; i++) {
        const struct run *run = experiment->runs->pdata[i];
        if (run->manifest != part)
            continue;
        if (!run->has_summary)
            return false;
        if (!cause || !cause->exit_status ||
            (run->summary.exit_status && run->summary.elapsed < cause->elapsed))
            cause = &run->summary;
        longest = MAX(longest, run->summary.elapsed);
    }
    if (cause)
        *sum = *cause;
    sum->elapsed = longest;
    return cause;
}

static void describe_ending(struct report_facts *facts, const struct run_summary *summary,
                            GString *line)
{
    const bool has_exited = !summary->fatal_signal && summary->exit_status != STATUS_UNKNOWN;
    g_string_append_printf(line, ", %.3f s elapsed", (double)summary->elapsed / 1e9);
    if (has_exited || summary->fatal_signal)
        g_string_append_printf(
            line, summary->fatal_signal ? ", ended by signal %d" : ", exit status %d",
            summary->fatal_signal ? summary->fatal_signal : summary->exit_status);
    if (json_object_get(facts->values, "elapsed"))
        return;
    facts_set(facts, "elapsed", json_real((double)summary->elapsed / 1e9));
    facts_set(facts, "exit_status", has_exited ? json_integer(summary->exit_status) : json_null());
    facts_set(facts, "fatal_signal",
              summary->fatal_signal ? json_integer(summary->fatal_signal) : json_null());
}

/* As the file has them, whatever the filters. */
static void describe_perf_events(struct report_facts *facts, const struct manifest *manifest)
{
    json_t *events = json_object_get(manifest->details, "perf_events");
    if (events && !json_object_get(facts->values, "events"))
        facts_set(facts, "events", json_incref(events));
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *name, *metric;
        json_int_t samples;
        if (json_unpack(json_array_get(events, i), "{ss ss sI}", "name", &name, "metric", &metric,
                        "samples", &samples) == 0)
            facts_say(facts, "Event", "%s: %" JSON_INTEGER_FORMAT " samples%s%s", name, samples,
                      strcmp(name, metric) ? ", as the metric " : "",
                      strcmp(name, metric) ? metric : "");
    }
}

static void describe_part(struct report_facts *facts, const struct analysis *analysis,
                          const struct experiment *experiment, const struct manifest *manifest)
{
    g_autofree char *command = disclosed_command(analysis, manifest->command);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s on %s (%s)",
                    manifest_is_perfs(manifest) && !json_object_get(manifest->details, "started")
                        ? "by perf"
                        : detail(manifest, "started"),
                    detail(manifest, "host"), manifest->architecture);
    struct run_summary ending = {0};
    if (sum_endings(experiment, manifest, &ending))
        describe_ending(facts, &ending, line);
    facts_say(facts, "Command", "%s", command);
    facts_say(facts, "Recorded", "%s", line->str);
    describe_perf_events(facts, manifest);
    if (json_object_get(manifest->details, "outside"))
        facts_say(facts, "Sampled", "from outside, as %s", detail(manifest, "outside"));
    const json_t *comments = json_object_get(manifest->details, "comments");
    for (size_t i = 0; i < json_array_size(comments); i++)
        if (json_is_string(json_array_get(comments, i)))
            facts_say(facts, "Comment", "%s", json_string_value(json_array_get(comments, i)));
}

/* Programs get the first experiment's facts; -header has each one's. */
static void describe_experiments(struct report_facts *facts, const struct analysis *analysis)
{
    const struct catalog *catalog = analysis->catalog;
    const struct manifest *first =
        &((const struct experiment *)catalog->experiments->pdata[0])->manifest;
    json_t *words = json_array();
    g_auto(GStrv) command = disclosed_words(analysis, first->command);
    for (char **word = command; *word; word++)
        json_array_append_new(words, text_json(*word));
    facts_set(facts, "command", words);
    facts_set(facts, "host", text_json(detail(first, "host")));
    facts_set(facts, "architecture", text_json(first->architecture));
    facts_set(facts, "outside", json_boolean(json_object_get(first->details, "outside")));
    facts_set(facts, "experiments", json_integer(catalog->experiments->len));
    bool has_merged = false;
    for (guint i = 0; i < catalog->experiments->len; i++) {
        const struct experiment *experiment = catalog->experiments->pdata[i];
        const GPtrArray *parts = experiment->parts;
        for (guint j = 0; j < MIN(parts->len, MOST_PARTS_SHOWN); j++)
            describe_part(facts, analysis, experiment, parts->pdata[j]);
        if (experiment->manifest.merged)
            facts_say(facts, "Merged",
                      "from %u recording%s, without the samples' times and data addresses",
                      parts->len, parts->len == 1 ? "" : "s");
        has_merged |= experiment->manifest.merged != NULL;
    }
    facts_set(facts, "merged", json_boolean(has_merged));
}

static void describe_totals(struct report_facts *facts, const struct analysis *analysis,
                            const uint64_t *total, size_t side)
{
    const uint32_t user = analysis->catalog->column_of[MEANS_USER_TIME],
                   system = analysis->catalog->column_of[MEANS_SYSTEM_TIME];
    g_autofree char *key = side ? g_strdup_printf("totals#%zu", side + 1) : g_strdup("totals");
    g_autofree char *suffix =
        analysis->catalog->sides.count > 1 ? g_strdup_printf(" #%zu", side + 1) : NULL;
    facts_set(facts, key, metrics_json(analysis->metrics, total));
    for (guint i = 0; i < analysis->metrics->len; i++) {
        const struct metric *metric = &g_array_index(analysis->metrics, struct metric, i);
        const double value = metric_value(metric, total);
        /* The line on the threads' time says more of wall. */
        if ((!metric->is_shown && !metric->is_of_calls) || metric->meaning == MEANS_WALL ||
            metric->meaning == MEANS_WALL_BLOCKED)
            continue;
        const bool is_cpu = user && system && metric->columns == (1U << user | 1U << system);
        g_autofree char *label = g_strconcat(is_cpu ? "CPU time" : metric->name, suffix, NULL);
        if (is_cpu)
            facts_say(facts, label, "%.3f s (%.3f user, %.3f system)", value,
                      (double)total[user] / 1e9, (double)total[system] / 1e9);
        else if (metric->kind == METRIC_COUNT)
            facts_say(facts, label, "%" PRIu64, metric_amount(metric, total));
        else
            facts_say(facts, label, metric->kind == METRIC_TIME ? "%.3f s" : "%.3f", value);
    }
}

static void describe_stacks(struct report_facts *facts, const struct profile *profile)
{
    const struct quality *quality = &profile->quality;
    const uint64_t samples = quality_samples(quality);
    const uint64_t proven =
        quality->walks[WALK_WHOLE] - quality->unchecked_stacks - quality->unproven_by_skid;
    const guint processes = profile->catalog->processes->len,
                threads = g_hash_table_size(profile->threads);
    const struct {
        const char *key, *words;
        uint64_t count;
    } doubts[] = {{"guessed_stacks", "partly guessed", quality->walks[WALK_GUESSED]},
                  {"unchecked_stacks", "as perf gave them", quality->unchecked_stacks},
                  {"failed_stacks", "broken", quality->walks[WALK_FAILED]},
                  {"truncated_stacks", "truncated", quality->walks[WALK_TRUNCATED]},
                  {"uncertain_callers", "with an uncertain caller", quality->uncertain_callers}};
    facts_set_count(facts, "samples", samples);
    facts_set_count(facts, "lost_samples", lost_samples_of(profile));
    facts_set_count(facts, "proven_stacks", proven);
    facts_set_count(facts, "whole_stacks",
                    proven + quality->unproven_by_skid + quality->walks[WALK_GUESSED]);
    facts_set_count(facts, "processes", processes);
    facts_set_count(facts, "threads", threads);
    facts_set_count(facts, "throttles", quality->throttles);
    facts_set_count(facts, "damaged_blocks", quality->damaged_blocks);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%" PRIu64 " from %u thread%s in %u process%s", samples, threads,
                    threads == 1 ? "" : "s", processes, processes == 1 ? "" : "es");
    if (samples &&
        (proven || !quality->unchecked_stacks)) /* rounded down, so that 100% means all */
        g_string_append_printf(line, "; %.2f%% proven stacks",
                               (double)(uint64_t)(1e4 * (double)proven / (double)samples) / 100);
    for (size_t i = 0; i < G_N_ELEMENTS(doubts); i++) {
        facts_set_count(facts, doubts[i].key, doubts[i].count);
        if (doubts[i].count)
            g_string_append_printf(line, ", %" PRIu64 " %s", doubts[i].count, doubts[i].words);
    }
    facts_set(facts, "exact", json_boolean(profile->catalog->is_exact));
    if (profile->catalog->is_exact)
        facts_say(facts, "Counted", "exactly, under Valgrind, in %u thread%s of %u process%s",
                  threads, threads == 1 ? "" : "s", processes, processes == 1 ? "" : "es");
    else
        facts_say(facts, "Samples", "%s", line->str);
}

/* The usual correction of CPU time is no news. */
static bool tells_of_attribution(const struct analysis *analysis)
{
    const struct catalog *catalog = analysis->catalog;
    bool has_events = false;
    for (uint32_t i = 1; i < catalog->width; i++)
        has_events |= !catalog->columns[i].is_time && !catalog->columns[i].traits;
    return !catalog->is_exact && (has_events || analysis->policy.time == CORRECTS_TIME);
}

static void describe_outcomes(struct report_facts *facts, const struct analysis *analysis)
{
    const struct profile *profile = analysis_profile(analysis);
    const uint64_t *outcomes = profile->quality.outcomes;
    json_t *counts = json_object(), *multiplexed = json_array();
    g_autoptr(GString) line = g_string_new(NULL);
    for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++) {
        json_object_set_new(counts, outcome_names[outcome],
                            json_integer((json_int_t)outcomes[outcome]));
        if (outcomes[outcome])
            g_string_append_printf(line, "%s%" PRIu64 " %s", line->len ? ", " : "",
                                   outcomes[outcome], outcome_names[outcome]);
    }
    facts_set(facts, "attribution", counts);
    if (tells_of_attribution(analysis) &&
        outcomes[OUTCOME_SAMPLED] != quality_samples(&profile->quality))
        facts_say(facts, "Attribution", "%s", line->str);
    for (uint32_t i = 0; i < profile->catalog->width; i++)
        if (profile->quality.scaled.value[i])
            json_array_append_new(multiplexed, text_json(profile->catalog->columns[i].name));
    facts_set(facts, "multiplexed", multiplexed);
}

struct report_facts *overview_facts(const struct analysis *analysis)
{
    const struct profile *profile = analysis_profile(analysis);
    analysis_view(analysis, false); /* finds out which files are missing */
    struct report_facts *facts = facts_new("overview");
    describe_experiments(facts, analysis);
    facts_set(facts, "complete", json_boolean(profile_is_complete(profile)));
    struct amounts total = profile->total;
    sides_take_means(&analysis->catalog->sides, total.value);
    for (size_t side = 0; side < analysis->catalog->sides.count; side++)
        describe_totals(facts, analysis, side_values(&analysis->catalog->sides, total.value, side),
                        side);
    FOR_FEATURES_WITH(describe_totals, feature) {
        feature->describe_totals(analysis, facts);
    }
    describe_stacks(facts, profile);
    FOR_FEATURES_WITH(describe_samples, feature) {
        feature->describe_samples(analysis, facts);
    }
    describe_ranks(analysis, facts);
    describe_outcomes(facts, analysis);
    facts_set_count(facts, "branch_records", profile->quality.branches);
    if (profile->quality.branches)
        facts_say(facts, "Branches", "%" PRIu64 " records; -branches shows them",
                  profile->quality.branches);
    blocking_describe(analysis, facts);

    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    json_t *list = json_array();
    for (guint i = 0; i < warnings->len; i++) {
        json_array_append_new(list, text_json(warnings->pdata[i]));
        facts_say(facts, "Warning", "%s", (const char *)warnings->pdata[i]);
    }
    facts_set(facts, "warnings", list);
    return facts;
}

void report_overview(const struct analysis *analysis)
{
    g_autoptr(report_facts) facts = overview_facts(analysis);
    analysis_print_facts(analysis, facts);
}
