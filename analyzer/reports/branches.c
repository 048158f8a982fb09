/* Recorded branches: by source and target, by their functions, and by the line of their source. */
#include "analyzer/reports/branches_tally.h"
#include "analyzer/reports/grouping.h"
#include "analyzer/reports/reports.h"

#include <inttypes.h>

enum { BRANCHES_SHOWN = 20, GROUPS_SHOWN = 10, COUNT_CELLS = 5, MOST_CELLS = 16 };

#define COUNT_FIELDS "count", "mispredicted", "not_taken", "percent", "mispredicted_percent"

/* The edges that make one row. */
struct group {
    const struct branch_edge *first;
    struct branch_counts counts;
    char *label;
};

/* One way of dividing the branches. */
struct axis {
    const char *key, *title;
    const char *const *fields; /* the last are COUNT_FIELDS */
    size_t text_limit;
    struct group_key (*group_of)(const struct branch_edge *edge);
    char *(*label)(const struct branch_edge *edge);
    void (*describe)(const struct branch_edge *edge, struct cell *cells);
};

static struct group_key by_edge(const struct branch_edge *edge)
{
    return (struct group_key){.owner = edge};
}

static char *label_edge(const struct branch_edge *edge)
{
    return branch_edge_text(edge, edge->type);
}

static void describe_edge(const struct branch_edge *edge, struct cell *cells)
{
    *cells++ = address_cell(edge->from.address);
    *cells++ = address_cell(edge->to.address);
    *cells++ = branch_flags_cell(edge->type);
    for (int i = 0; i < 2; i++) {
        const struct branch_end *end = i ? &edge->to : &edge->from;
        *cells++ = text_cell(end->name);
        *cells++ = object_cell(end->object);
        *cells++ = file_cell(end->place);
        *cells++ = line_cell(end->place);
    }
}

static struct group_key by_functions(const struct branch_edge *edge)
{
    return (struct group_key){.owner = edge->from.function, .part = edge->to.function};
}

static char *label_functions(const struct branch_edge *edge)
{
    return edge->from.function == edge->to.function
               ? g_strdup(edge->from.label)
               : g_strconcat(edge->from.label, " -> ", edge->to.label, NULL);
}

static void describe_functions(const struct branch_edge *edge, struct cell *cells)
{
    cells[0] = text_cell(edge->from.name);
    cells[1] = object_cell(edge->from.object);
    cells[2] = text_cell(edge->to.name);
    cells[3] = object_cell(edge->to.object);
}

static struct group_key by_line(const struct branch_edge *edge)
{
    return (struct group_key){edge->from.function, edge->from.place.file, edge->from.place.line};
}

static char *label_line(const struct branch_edge *edge)
{
    const struct branch_end *from = &edge->from;
    return from->place.file && from->place.line
               ? g_strdup_printf("%s, %s:%u", from->label, from->place.file->name, from->place.line)
               : g_strconcat(from->label, from->object ? ", no line information" : "", NULL);
}

static void describe_line(const struct branch_edge *edge, struct cell *cells)
{
    cells[0] = text_cell(edge->from.name);
    cells[1] = object_cell(edge->from.object);
    cells[2] = file_cell(edge->from.place);
    cells[3] = line_cell(edge->from.place);
}

static void clear_group(void *group)
{
    g_free(((struct group *)group)->label);
}

static GArray *groups_along(const struct axis *axis, const struct branch_tally *tally)
{
    GArray *groups = g_array_new(false, false, sizeof(struct group));
    g_array_set_clear_func(groups, clear_group);
    g_autoptr(GHashTable) numbers = group_table_new();
    for (guint i = 0; i < tally->edges->len; i++) {
        struct branch_edge *edge = tally->edges->pdata[i];
        const struct group_key key = axis->group_of(edge);
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &key));
        if (!number) {
            g_array_append_val(groups, ((struct group){.first = edge, .label = axis->label(edge)}));
            g_hash_table_insert(numbers, g_memdup2(&key, sizeof key),
                                GUINT_TO_POINTER(number = groups->len));
        }
        branch_counts_add(&g_array_index(groups, struct group, number - 1).counts, &edge->counts);
    }
    return groups;
}

static int by_label(const void *a, const void *b)
{
    return strcmp(((const struct group *)a)->label, ((const struct group *)b)->label);
}

static int by_count(const void *a, const void *b)
{
    const uint64_t x = ((const struct group *)a)->counts.count,
                   y = ((const struct group *)b)->counts.count;
    return x == y ? by_label(a, b) : x < y ? 1 : -1;
}

static int by_mispredictions(const void *a, const void *b)
{
    const uint64_t x = ((const struct group *)a)->counts.mispredicted,
                   y = ((const struct group *)b)->counts.mispredicted;
    return x == y ? by_count(a, b) : x < y ? 1 : -1;
}

static void print_groups(const struct analysis *analysis, const struct branch_tally *tally,
                         const struct axis *axis, GCompareFunc order)
{
    static const struct shown_field columns[] = {{"count", "Count", "", 0},
                                                 {"percent", "Share", "%", 2},
                                                 {"mispredicted", "Mispredicted", "", 0},
                                                 {"mispredicted_percent", "Rate", "%", 2},
                                                 {0}};
    g_autoptr(GArray) groups = groups_along(axis, tally);
    g_array_sort(groups, order);
    while (order == by_mispredictions && groups->len &&
           !g_array_index(groups, struct group, groups->len - 1).counts.mispredicted)
        g_array_set_size(groups, groups->len - 1);
    g_autoptr(report_table) table = table_new(axis->key,
                                              g_strconcat(axis->title, " sorted by ",
                                                          order == by_label   ? "name"
                                                          : order == by_count ? "count"
                                                                              : "mispredictions",
                                                          NULL),
                                              axis->fields, 0);
    table->shown_fields = columns;
    const guint shown = up_to_limit(groups->len, analysis_limit(analysis, axis->text_limit));
    table->hidden_rows = groups->len - shown;
    for (size_t i = 0; i < shown; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        struct cell cells[MOST_CELLS], *counts = cells + table_field_count(table) - COUNT_CELLS;
        axis->describe(group->first, cells);
        counts[0] = number_cell(group->counts.count);
        counts[1] = number_cell(group->counts.mispredicted);
        counts[2] = number_cell(group->counts.not_taken);
        counts[3] = real_cell(100 * (double)group->counts.count / (double)tally->total.count);
        counts[4] = branch_miss_cell(&group->counts);
        table_add(table, (struct row){.label = group->label, .cells = cells});
    }
    analysis_print_table(analysis, table);
}

static void print_totals(const struct analysis *analysis, const struct branch_tally *tally)
{
    const struct branch_counts *total = &tally->total;
    uint64_t empty = 0, untyped = 0;
    for (guint i = 0; i < tally->edges->len; i++) {
        const struct branch_edge *edge = tally->edges->pdata[i];
        if (branch_edge_is_empty(edge))
            empty += edge->counts.count;
        else if (!edge->type)
            untyped += edge->counts.count;
    }
    g_autoptr(report_facts) facts = facts_new("branch_totals");
    facts_set_count(facts, "samples", tally->samples);
    facts_set_count(facts, "count", total->count);
    facts_set_count(facts, "mispredicted", total->mispredicted);
    facts_set_count(facts, "not_taken", total->not_taken);
    facts_set_count(facts, "empty", empty);
    facts_say(facts, "Branches", "%" PRIu64 " records in %" PRIu64 " samples", total->count,
              tally->samples);
    if (total->judged)
        facts_say(facts, "Mispredicted", "%" PRIu64 " of the %" PRIu64 " with a verdict (%.2f%%)",
                  total->mispredicted, total->judged, branch_miss_cell(total).real);
    else if (total->count)
        facts_say(facts, "Mispredicted", "not known: these records do not say");
    if (empty)
        facts_say(facts, "Empty", "%" PRIu64 ": slots that the hardware had not filled", empty);
    if (untyped)
        facts_say(facts, "Unknown type",
                  "%" PRIu64 ": not recorded, and the code is missing or has no such branch",
                  untyped);
    analysis_print_facts(analysis, facts);
}

bool report_branches(const struct analysis *analysis, GError **error)
{
    static const char *const edge_fields[] = {
        "from",      "to",         "type",        "from_function", "from_object",
        "from_file", "from_line",  "to_function", "to_object",     "to_file",
        "to_line",   COUNT_FIELDS, NULL};
    static const char *const function_fields[] = {"from_function", "from_object", "to_function",
                                                  "to_object",     COUNT_FIELDS,  NULL};
    static const char *const line_fields[] = {"function", "object",     "file",
                                              "line",     COUNT_FIELDS, NULL};
    G_STATIC_ASSERT(G_N_ELEMENTS(edge_fields) == MOST_CELLS + 1);
    static const struct axis axes[] = {
        {"branches", "Branches", edge_fields, BRANCHES_SHOWN, by_edge, label_edge, describe_edge},
        {"branch_functions", "Branches within and between functions", function_fields, GROUPS_SHOWN,
         by_functions, label_functions, describe_functions},
        {"branch_lines", "Branches from each line", line_fields, GROUPS_SHOWN, by_line, label_line,
         describe_line}};
    if (!require_single_samples(analysis->catalog->experiments, "-branches", "branch records",
                                error))
        return false;
    if (analysis->catalog->sides.count > 1)
        return fail(error, FAILURE_USAGE,
                    "-branches cannot compare experiments, since its counts are of records and not "
                    "of a metric; give it one at a time, or put -compare off before it");
    g_autoptr(branch_tally) tally = branch_tally_load(analysis);
    const bool is_text = analysis_prints_text(analysis);
    if (!tally->total.count)
        say("warning: no %ssample has branch records; record them with collect -b -h cycles, or "
            "perf record -b",
            analysis_profile(analysis)->quality.unselected_samples ? "selected " : "");
    print_totals(analysis, tally);
    for (size_t i = 0; i < G_N_ELEMENTS(axes) && (tally->total.count || !is_text); i++) {
        print_groups(analysis, tally, &axes[i], analysis->order.is_by_label ? by_label : by_count);
        if (!i && is_text && tally->total.mispredicted) /* programs can sort for themselves */
            print_groups(analysis, tally, &axes[i], by_mispredictions);
    }
    return true;
}
