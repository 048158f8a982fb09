/* Communication as tables: the edges, the matrix, and totals by function and by object. */
#include "analyzer/features/communication/commands.h"
#include "analyzer/features/communication/graph.h"

#include <inttypes.h>

enum { MATRIX_TEXT_WIDTH = 100, COLUMN_GAP = 2, LARGEST_MATRIX = 4096 };

static struct report_table *start_table(const struct analysis *analysis,
                                        const struct comm_graph *graph, const char *key,
                                        const char *what, const char *const fields[],
                                        const struct shown_field shown[])
{
    struct report_table *table = table_new(
        key, g_strdup_printf("%s, %s the stack", what, graph->has_stacks ? "with" : "without"),
        fields, 0);
    table->shown_fields = shown;
    table->limit = analysis_limit(analysis, USUAL_TEXT_LIMIT);
    return table;
}

/* There may be millions, so rows past the limit are not even made. */
static guint rows_to_make(struct report_table *table, guint count)
{
    const guint made = up_to_limit(count, table->limit);
    table->hidden_rows = count - made;
    return made;
}

static struct cell kind_cell(const struct comm_node *node)
{
    return text_cell(comm_node_kind_names[node->kind]);
}

static int edges_by_name(const void *a, const void *b)
{
    const struct comm_edge *x = a, *y = b;
    return (x->ends > y->ends) - (x->ends < y->ends);
}

/* The row that -sort puts at `position`, of rows that are in its order but for the direction. */
static guint directed(const struct analysis *analysis, guint position, guint count)
{
    return analysis->order.is_reversed ? count - 1 - position : position;
}

bool report_comm(const struct analysis *analysis, GError **error)
{
    static const char *const fields[] = {"producer",      "consumer",      "bytes", "kind",
                                         "producer_kind", "consumer_kind", NULL};
    static const struct shown_field shown[] = {{"bytes", "Passed", "bytes", 0}, {0}};
    g_autoptr(comm_graph) graph = comm_graph_new(analysis, "-comm", error);
    if (!graph)
        return false;
    g_autoptr(report_table) table =
        start_table(analysis, graph, "comm", "Bytes from producer to consumer", fields, shown);
    if (analysis->order.is_by_label)
        g_array_sort(graph->edges, edges_by_name);
    for (guint i = 0, count = rows_to_make(table, graph->edges->len); i < count; i++) {
        const struct comm_edge *edge =
            comm_edge_at(graph->edges, directed(analysis, i, graph->edges->len));
        const struct comm_node *from = edge->producer, *to = edge->consumer;
        const char *label =
            analysis_prints_text(analysis)
                ? table_format(table, "%s -> %s%s", from->label, to->label,
                               edge->kind == EDGE_WRITE_AFTER_WRITE ? "  [write after write]" : "")
                : "";
        table_add(table,
                  (struct row){.label = label,
                               .cells = (struct cell[]){text_cell(from->name), text_cell(to->name),
                                                        number_cell(edge->bytes),
                                                        text_cell(comm_edge_kind_names[edge->kind]),
                                                        kind_cell(from), kind_cell(to)}});
    }
    analysis_print_table(analysis, table);
    return true;
}

/* As many of the nodes as have room for their columns, if each is as wide as its largest edge. */
static guint nodes_that_fit(const struct comm_graph *graph, const GPtrArray *nodes)
{
    g_autofree uint64_t *largest = g_new0(uint64_t, graph->nodes->len);
    for (guint i = graph->edges->len; i--;) {
        const struct comm_edge *edge = comm_edge_at(graph->edges, i);
        largest[edge->consumer->index] = edge->bytes;
    }
    guint count = 0;
    for (int width = 0; count < nodes->len; count++) {
        const struct comm_node *node = nodes->pdata[count];
        width += COLUMN_GAP + MAX(g_snprintf(NULL, 0, "%" PRIu64, largest[node->index]),
                                  g_snprintf(NULL, 0, "%u", count + 1));
        if (width > MATRIX_TEXT_WIDTH)
            break;
    }
    return count;
}

enum { MATRIX_LEADING_FIELDS = 2 };

/* Columns are numbered as the rows are, since names would be too wide. */
static void name_matrix_columns(struct report_table *table, guint size)
{
    const char **fields = table_keep(table, g_new0(const char *, MATRIX_LEADING_FIELDS + size + 1));
    struct shown_field *shown = table_keep(table, g_new0(struct shown_field, size + 1));
    fields[0] = "number";
    fields[1] = "producer";
    for (guint i = 0; i < size; i++) {
        const char *number = fields[MATRIX_LEADING_FIELDS + i] = table_format(table, "%u", i + 1);
        shown[i] = (struct shown_field){number, number, "", 0};
    }
    table->fields = fields;
    table->shown_fields = shown;
}

static void fill_matrix(struct report_table *table, const struct comm_graph *graph,
                        const GPtrArray *nodes, guint size, struct cell empty)
{
    const size_t width = MATRIX_LEADING_FIELDS + (size_t)size;
    struct cell *cells = table_keep(table, g_new(struct cell, width * size));
    g_autofree guint *numbers = g_new0(guint, graph->nodes->len);
    for (guint i = 0; i < size; i++) {
        const struct comm_node *node = nodes->pdata[i];
        struct cell *line = cells + width * i;
        numbers[node->index] = i + 1;
        line[0] = number_cell(i + 1);
        line[1] = text_cell(node->name);
        for (size_t j = MATRIX_LEADING_FIELDS; j < width; j++)
            line[j] = empty;
        const struct row row = {.label = table_format(table, "%2u %s", i + 1, node->label),
                                .cells = line};
        g_array_append_val(table->rows, row);
    }
    for (guint i = 0; i < graph->edges->len; i++) {
        const struct comm_edge *edge = comm_edge_at(graph->edges, i);
        const guint from = numbers[edge->producer->index], to = numbers[edge->consumer->index];
        if (from && to && edge->kind != EDGE_WRITE_AFTER_WRITE)
            cells[width * (from - 1) + MATRIX_LEADING_FIELDS + to - 1] = number_cell(edge->bytes);
    }
}

bool report_comm_matrix(const struct analysis *analysis, GError **error)
{
    g_autoptr(comm_graph) graph = comm_graph_new(analysis, "-comm_matrix", error);
    if (!graph)
        return false;
    g_autoptr(GPtrArray) nodes = comm_graph_ranked_nodes(graph);
    g_autoptr(report_table) table =
        start_table(analysis, graph, "comm_matrix",
                    "Bytes from each row to the column of each number", NULL, NULL);
    table->limit = analysis_limit(analysis, nodes_that_fit(graph, nodes));
    const guint size = rows_to_make(table, nodes->len);
    if (size > LARGEST_MATRIX)
        return fail(error, FAILURE_USAGE,
                    "a matrix of %u rows would be nearly all zeros; -comm lists every edge, and "
                    "-limit %d or less keeps the heaviest rows",
                    size, LARGEST_MATRIX);
    name_matrix_columns(table, size);
    fill_matrix(table, graph, nodes, size,
                analysis_prints_text(analysis) ? (struct cell){0} : number_cell(0));
    analysis_print_table(analysis, table);
    return true;
}

static int compare_totals(const void *a, const void *b, void *context)
{
    const struct comm_node *x = *(const struct comm_node *const *)a,
                           *y = *(const struct comm_node *const *)b;
    const struct order *order = context;
    const uint64_t first = x->read + x->written, second = y->read + y->written;
    const int result = order->is_by_label || first == second ? comm_node_compare(x, y)
                       : first < second                      ? 1
                                                             : -1;
    return order->is_reversed ? -result : result;
}

static GPtrArray *nodes_with_traffic(const struct analysis *analysis,
                                     const struct comm_graph *graph, bool are_objects)
{
    GPtrArray *nodes = g_ptr_array_new();
    for (guint i = 0; i < graph->nodes->len; i++) {
        struct comm_node *node = graph->nodes->pdata[i];
        if (comm_node_is_object(node) == are_objects && (node->read || node->written))
            g_ptr_array_add(nodes, node);
    }
    g_ptr_array_sort_with_data(nodes, compare_totals, (void *)&analysis->order);
    return nodes;
}

bool report_comm_functions(const struct analysis *analysis, GError **error)
{
    static const char *const fields[] = {"name", "kind",       "object",        "file",
                                         "line", "bytes_read", "bytes_written", NULL};
    static const struct shown_field shown[] = {
        {"bytes_read", "Read", "bytes", 0}, {"bytes_written", "Written", "bytes", 0}, {0}};
    g_autoptr(comm_graph) graph = comm_graph_new(analysis, "-comm_functions", error);
    if (!graph)
        return false;
    g_autoptr(report_table) table =
        start_table(analysis, graph, "comm_functions", "Readers and writers", fields, shown);
    g_autoptr(GPtrArray) nodes = nodes_with_traffic(analysis, graph, false);
    for (guint i = 0, count = rows_to_make(table, nodes->len); i < count; i++) {
        const struct comm_node *node = nodes->pdata[i];
        table_add(table, (struct row){.label = node->label,
                                      .cells = (struct cell[]){
                                          text_cell(node->name), kind_cell(node),
                                          object_cell(node->object), file_cell(node->place),
                                          line_cell(node->place), number_cell(node->read),
                                          number_cell(node->written)}});
    }
    analysis_print_table(analysis, table);
    return true;
}

static int by_object_and_lateness(const void *a, const void *b, void *context)
{
    const struct comm_edge *x = a, *y = b;
    const int order = compare_totals(&x->producer, &y->producer, context);
    return order ? order : comm_moment_compare(y->last, x->last);
}

bool report_comm_objects(const struct analysis *analysis, GError **error)
{
    static const char *const fields[] = {"name",          "kind",          "object", "file",
                                         "line",          "size",          "blocks", "bytes_read",
                                         "bytes_written", "last_consumer", NULL};
    static const struct shown_field shown[] = {{"bytes_read", "Read", "bytes", 0},
                                               {"bytes_written", "Written", "bytes", 0},
                                               {"size", "Size", "bytes", 0},
                                               {"blocks", "Blocks", "", 0},
                                               {0}};
    g_autoptr(comm_graph) graph = comm_graph_new(analysis, "-comm_objects", error);
    if (!graph)
        return false;
    g_autofree const struct comm_edge **latest =
        g_new0(const struct comm_edge *, graph->nodes->len);
    for (guint i = 0; i < graph->reads->len; i++) {
        const struct comm_edge *read = comm_edge_at(graph->reads, i),
                               **kept = &latest[read->producer->index];
        if (!*kept || comm_moment_compare(read->last, (*kept)->last) > 0)
            *kept = read;
    }
    g_autoptr(report_table) table =
        start_table(analysis, graph, "comm_objects", "Globals and heap blocks", fields, shown);
    g_autoptr(GPtrArray) nodes = nodes_with_traffic(analysis, graph, true);
    for (guint i = 0, count = rows_to_make(table, nodes->len); i < count; i++) {
        const struct comm_node *node = nodes->pdata[i],
                               *last = latest[node->index] ? latest[node->index]->consumer : NULL;
        const char *label =
            last ? table_format(table, "%s, last read by %s", node->label, last->label)
                 : node->label;
        const struct cell none = {0};
        table_add(table, (struct row){
                             .label = label,
                             .cells = (struct cell[]){
                                 text_cell(node->name), kind_cell(node), object_cell(node->object),
                                 file_cell(node->place), line_cell(node->place),
                                 node->size ? number_cell(node->size) : none,
                                 node->kind == NODE_HEAP ? number_cell(node->blocks) : none,
                                 number_cell(node->read), number_cell(node->written),
                                 text_cell(last ? last->name : NULL)}});
    }
    analysis_print_table(analysis, table);
    return true;
}

bool report_comm_consumers(const struct analysis *analysis, GError **error)
{
    static const char *const fields[] = {"name", "consumer",         "bytes",
                                         "rank", "after_last_write", NULL};
    static const struct shown_field shown[] = {
        {"bytes", "Read", "bytes", 0}, {"rank", "From last", "", 0}, {0}};
    g_autoptr(comm_graph) graph = comm_graph_new(analysis, "-comm_consumers", error);
    if (!graph)
        return false;
    g_autoptr(report_table) table = start_table(
        analysis, graph, "comm_consumers", "Each object's consumers, latest first", fields, shown);
    g_array_sort_with_data(graph->reads, by_object_and_lateness, (void *)&analysis->order);
    for (guint i = 0, rank = 0, count = rows_to_make(table, graph->reads->len); i < count; i++) {
        const struct comm_edge *read = comm_edge_at(graph->reads, i);
        const struct comm_node *object = read->producer;
        const bool is_final = comm_moment_compare(read->last, object->last_write) > 0;
        rank = i && read[-1].producer == object ? rank + 1 : 1;
        table_add(table,
                  (struct row){.label = table_format(table, "%s -> %s%s", object->label,
                                                     read->consumer->label,
                                                     is_final ? "  [after the last write]" : ""),
                               .cells = (struct cell[]){text_cell(object->name),
                                                        text_cell(read->consumer->name),
                                                        number_cell(read->bytes), number_cell(rank),
                                                        flag_cell(is_final)}});
    }
    analysis_print_table(analysis, table);
    return true;
}

bool report_comm_summary(const struct analysis *analysis, GError **error)
{
    g_autoptr(comm_graph) graph = comm_graph_new(analysis, "-comm_summary", error);
    if (!graph)
        return false;
    uint64_t read = 0, written = 0;
    for (guint i = 0; i < graph->nodes->len; i++) {
        const struct comm_node *node = graph->nodes->pdata[i];
        read += comm_node_is_object(node) ? node->read : 0;
        written += comm_node_is_object(node) ? node->written : 0;
    }
    const char *mode = comm_grouping_names[GROUP_FUNCTIONS + graph->mode];
    g_autoptr(report_facts) facts = facts_new("comm_summary");
    facts_set(facts, "mode", json_string(mode));
    facts_set(facts, "stack", json_boolean(graph->has_stacks));
    facts_say(facts, "Recorded", "%s, %s the stack", mode, graph->has_stacks ? "with" : "without");
    facts_state_count(facts, "edges", "Edges", graph->edges->len);
    facts_state_count(facts, "bytes_read", "Bytes read", read);
    facts_state_count(facts, "bytes_written", "Bytes written", written);
    facts_state_count(facts, "touched_bytes", "Distinct bytes touched", graph->sizes.touched);
    facts_state_count(facts, "shadow_bytes", "Bytes of shadow memory", graph->sizes.shadow);
    facts_state_count(facts, "table_bytes", "Bytes of counters", graph->sizes.tables);
    analysis_print_facts(analysis, facts);
    return true;
}
