/* Reports about the recording and the analysis, rather than about the program. */
#include "analyzer/reports/reports.h"
#include "common/host/text.h"

static void say_value(struct report_facts *facts, const char *key, const json_t *value)
{
    g_autofree char *dumped = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
    facts_say(facts, key, "%s", dumped ? dumped : json_string_value(value));
}

static json_t *header_of(const struct catalog *catalog, const struct experiment *experiment)
{
    const struct manifest *manifest = &experiment->manifest;
    json_t *header = json_object(), *words = json_array(), *periods = json_object();
    for (char **word = manifest->command; *word; word++)
        json_array_append_new(words, text_json(*word));
    for (uint32_t i = 0; i < manifest->metric_count; i++) {
        const struct recorded_metric *metric = &manifest->metrics[i];
        if (!catalog_column(catalog, metric->name)) /* it is of a language that did not run */
            continue;
        json_object_set_new(periods, metric->name,
                            !metric->period   ? json_string("auto")
                            : metric->is_time ? json_real((double)metric->period / 1e9)
                                              : json_integer((json_int_t)metric->period));
    }
    json_object_set_new(header, "command", words);
    json_object_set_new(header, "architecture", text_json(manifest->architecture));
    json_object_update_missing(header, manifest->details);
    json_object_set_new(header, "periods", periods);
    json_object_set_new(header, "streams", json_integer(experiment->streams->len));
    return header;
}

void report_header(const struct analysis *analysis)
{
    for (guint i = 0; i < analysis->catalog->experiments->len; i++) {
        const struct experiment *experiment = analysis->catalog->experiments->pdata[i];
        g_autoptr(report_facts) facts = facts_new("header");
        g_autoptr(json_t) header = header_of(analysis->catalog, experiment);
        g_autofree char *command = text_command((const char *const *)experiment->manifest.command);
        json_object_update(facts->values, header);
        json_object_set_new(header, "command", text_json(command));
        const char *key;
        json_t *value;
        json_object_foreach(header, key, value)
        {
            for (size_t j = 0; j < json_array_size(value); j++)
                say_value(facts, key, json_array_get(value, j));
            if (!json_is_array(value))
                say_value(facts, key, value);
        }
        analysis_print_facts(analysis, facts);
    }
}

void report_treestats(const struct analysis *analysis)
{
    const struct profile *profile = analysis_profile(analysis);
    const struct tree_statistics tree = tree_statistics(profile->tree);
    g_autoptr(report_facts) facts = facts_new("treestats");
    facts_state_count(facts, "nodes", "nodes", tree.nodes);
    facts_state_count(facts, "leaves", "leaves", tree.leaves);
    facts_state_count(facts, "depth", "depth", tree.depth);
    facts_state_count(facts, "width", "width", tree.width);
    facts_state_count(facts, "chunks", "chunks", tree.chunks);
    facts_state_count(facts, "bytes", "bytes", tree.bytes);
    facts_state_count(facts, "sites", "sites", profile->sites.all->len);
    analysis_print_facts(analysis, facts);
}

void report_metric_list(const struct analysis *analysis)
{
    static const char *const units[] = {
        [METRIC_TIME] = "seconds", [METRIC_COUNT] = "count", [METRIC_RATIO] = "ratio"};
    g_autoptr(report_facts) facts = facts_new("metric_list");
    for (guint i = 0; i < analysis->metrics->len; i++) {
        const struct metric *metric = &g_array_index(analysis->metrics, struct metric, i);
        facts_set(facts, metric->name, json_string(units[metric->kind]));
        facts_say(facts, metric->name, "%s%s", units[metric->kind],
                  metric == analysis->order.metric ? ", sorted by" : "");
    }
    analysis_print_facts(analysis, facts);
}
