#include "analyzer/exports/html_marks.h"

#include "analyzer/analysis/comparing.h"
#include "analyzer/reports/reports.h"

#include <inttypes.h>

static const struct row *row_at(const struct report_table *table, guint index)
{
    return &g_array_index(table->rows, struct row, index);
}

static uint8_t mark_of(const struct order *order, const struct row *row, uint32_t side)
{
    uint8_t mark = 0;
    for (enum flavour flavour = EXCLUSIVE; flavour <= INCLUSIVE; flavour++) {
        if (!(row->significant[flavour] >> side & 1))
            continue;
        mark |= flavour == EXCLUSIVE ? EXCLUSIVE_DIFFERS : INCLUSIVE_DIFFERS;
        mark |= order_side_value(order, row->values[flavour], side) >
                        order_side_value(order, row->values[flavour], 0)
                    ? HAS_RISEN
                    : HAS_FALLEN;
    }
    return mark;
}

uint8_t *significant_functions(const struct analysis *analysis, const struct metric *metric,
                               uint32_t side)
{
    struct analysis own = *analysis;
    own.order.metric = metric;
    g_autoptr(report_table) table = function_table(&own);
    comparison_mark(&own, table);
    uint8_t *marks = g_new0(uint8_t, analysis_view(analysis, false)->functions->len);
    for (guint i = 0; i < table->rows->len; i++)
        marks[((const struct function *)row_at(table, i)->subject)->number] =
            mark_of(&own.order, row_at(table, i), side);
    return marks;
}

static json_t *function_marks(const struct analysis *analysis, uint32_t side)
{
    g_autofree uint8_t *marks = significant_functions(analysis, analysis->order.metric, side);
    json_t *list = json_array();
    for (guint i = 0; i < analysis_view(analysis, true)->functions->len; i++)
        json_array_append_new(list, json_integer(marks[i]));
    return list;
}

static struct group_key line_key(const struct frame *frame)
{
    return (struct group_key){.owner = frame->place.file, .number = frame->place.line};
}

static bool by_line_alone(const struct frame *frame, struct group_key *key, const void *context)
{
    (void)context;
    *key = line_key(frame);
    return true;
}

/* A row for each group, in order. */
static struct report_table *line_table(const struct grouping *lines)
{
    static const char *const no_fields[] = {NULL};
    struct report_table *table = table_new(NULL, NULL, no_fields, BOTH_FLAVOURS);
    for (guint i = 0; i < lines->first_frames->len; i++)
        table_add(table, measured_row(lines->values, lines->variances, lines->width, i));
    return table;
}

static json_t *call_marks(const struct report_table *calls, enum row_kind kind, uint32_t side)
{
    json_t *pairs = json_array();
    for (guint i = 0; i < calls->rows->len; i++) {
        const struct row *row = row_at(calls, i);
        if (row->kind == kind && row->significant[ATTRIBUTED] >> side & 1)
            json_array_append_new(pairs, json_sprintf("%" PRIu64 " %" PRIu64, row->cells[0].number,
                                                      row->cells[1].number));
    }
    return pairs;
}

json_t *page_marks(const struct analysis *analysis, const struct metric *metric,
                   const GPtrArray *places)
{
    json_t *sides = json_array();
    if (analysis->catalog->sides.count == 1)
        return sides;
    struct analysis own = *analysis;
    own.order.metric = metric;
    g_autoptr(grouping) groups =
        grouping_for_rows(&own, analysis_view(analysis, true), by_line_alone, NULL);
    g_autoptr(report_table) lines = line_table(groups), calls = call_table(&own);
    comparison_mark(&own, lines);
    comparison_mark(&own, calls);
    for (uint32_t side = 1; side < analysis->catalog->sides.count; side++) {
        json_t *of_places = json_array();
        for (guint i = 0; i < places->len; i++) {
            const struct row *row =
                row_at(lines, grouping_find(groups, line_key(places->pdata[i])));
            json_array_append_new(of_places, json_integer(mark_of(&own.order, row, side)));
        }
        json_array_append_new(sides, json_pack("{s:o, s:o, s:o, s:o}", "functions",
                                               function_marks(&own, side), "lines", of_places,
                                               "callers", call_marks(calls, ROW_CALLER, side),
                                               "callees", call_marks(calls, ROW_CALLEE, side)));
    }
    return sides;
}
