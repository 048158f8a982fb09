#include "analyzer/exports/description.h"

#include "common/host/text.h"

#include <inttypes.h>

char *describe_command(const struct analysis *analysis)
{
    const GPtrArray *experiments = analysis->catalog->experiments;
    const struct experiment *first = experiments->pdata[0];
    g_autofree char *command = disclosed_command(analysis, first->manifest.command);
    g_autofree char *summed =
        g_strdup_printf("%s (the first of %u experiments)", command, experiments->len);
    return text_printable(experiments->len > 1 ? summed : command);
}

GPtrArray *describe_warnings(const struct analysis *analysis)
{
    g_autoptr(GPtrArray) warnings = analysis_warnings(analysis);
    GPtrArray *printable = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < warnings->len; i++)
        g_ptr_array_add(printable, text_printable(warnings->pdata[i]));
    if (metrics_estimate_notice(analysis->metrics))
        g_ptr_array_add(printable, g_strdup(metrics_estimate_notice(analysis->metrics)));
    return printable;
}

char *describe_amount(const struct metric *metric, uint64_t amount)
{
    return metric->kind == METRIC_TIME ? g_strdup_printf("%.3f s", (double)amount / 1e9)
                                       : g_strdup_printf("%" PRIu64, amount);
}

json_t *printable_json(const char *text)
{
    g_autofree char *printable = text ? text_printable(text) : NULL;
    return text_json(printable);
}

static void clear_metric(void *element)
{
    g_free(((struct summed_metric *)element)->identifier);
}

static bool is_taken(const GArray *metrics, const char *identifier)
{
    for (guint i = 0; i < metrics->len; i++)
        if (g_ascii_strcasecmp(summed_metric_at(metrics, i)->identifier, identifier) == 0)
            return true;
    return false;
}

GArray *describe_metrics(const struct analysis *analysis)
{
    GArray *metrics = g_array_new(false, false, sizeof(struct summed_metric));
    g_array_set_clear_func(metrics, clear_metric);
    for (guint i = 0; i < analysis->metrics->len; i++) {
        const struct metric *metric = &g_array_index(analysis->metrics, struct metric, i);
        if (metric->kind == METRIC_RATIO)
            continue;
        GString *identifier = g_string_new(g_ascii_isalpha(*metric->name) ? "" : "event_");
        g_strcanon(g_string_append(identifier, metric->name)->str,
                   G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
        while (is_taken(metrics, identifier->str))
            g_string_append_c(identifier, '_');
        const struct summed_metric summed = {metric, g_string_free(identifier, false)};
        g_array_insert_val(metrics, metric == analysis->order.metric ? 0 : metrics->len, summed);
    }
    return metrics;
}

struct string_table string_table_make(void)
{
    return (struct string_table){g_hash_table_new(g_str_hash, g_str_equal),
                                 g_ptr_array_new_with_free_func(g_free)};
}

void string_table_clear(struct string_table *table)
{
    g_hash_table_unref(table->numbers);
    g_ptr_array_unref(table->texts);
}

uint32_t string_number(struct string_table *table, const char *text)
{
    void *number;
    if (g_hash_table_lookup_extended(table->numbers, text, NULL, &number))
        return GPOINTER_TO_UINT(number);
    g_hash_table_insert(table->numbers, (char *)text, GUINT_TO_POINTER(table->texts->len));
    g_ptr_array_add(table->texts, text_printable(text));
    return table->texts->len - 1;
}
