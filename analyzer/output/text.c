/* Tables for people: numbers first, in at most 100 columns unless the user chose more, then a name.
 */
#include "common/host/text.h"
#include "analyzer/output/printer.h"

#include <inttypes.h>
#include <unistd.h>

#define NOTABLE_SYSTEM_SHARE 0.2
#define NOTABLE_SYSTEM_SECONDS 0.05
#define NOTABLE_DIVIDED_SHARE 0.5

enum { MOST_WIDTH = 100, GAP = 2, PERCENT_WIDTH = 6, NUMBER_SIZE = 48, WIDEST_LABEL = 32 };

struct text_column {
    struct metric_choice choice;
    size_t field;                    /* of the table, where the choice has no metric */
    const struct shown_field *shown; /* or NULL */
    char *heading;
    const struct order *order;
    size_t side;
    bool has_margins;
    int value_width, width;
};

static void clear_column(void *element)
{
    g_free(((struct text_column *)element)->heading);
}

static const char *style(const struct printer *printer, const char *code)
{
    const char *refusal = g_getenv("NO_COLOR");
    return (!refusal || !*refusal) && g_strcmp0(g_getenv("TERM"), "dumb") != 0 &&
                   isatty(fileno(printer->out))
               ? code
               : "";
}

/* In a block of calls, the function's own row shows what is attributed to itself. */
static enum flavour flavour_of(const struct text_column *column, const struct row *row)
{
    const enum flavour flavour = column->choice.flavour;
    return flavour == ATTRIBUTED && !row->values[flavour] ? EXCLUSIVE : flavour;
}

static const uint64_t *values_of(const struct text_column *column, const struct row *row)
{
    const uint64_t *values = row->values[flavour_of(column, row)];
    return values ? side_values(column->order->sides, values, column->side) : NULL;
}

static bool is_difference(const struct text_column *column)
{
    return column->side && column->order->comparison != COMPARE_ON;
}

static bool has_marks(const struct text_column *column)
{
    return column->side && column->choice.metric == column->order->metric;
}

static void format_difference(const struct text_column *column, const struct row *row,
                              char text[NUMBER_SIZE])
{
    const struct metric *metric = column->choice.metric;
    const double before = metric_value(metric, row->values[flavour_of(column, row)]),
                 after = metric_value(metric, values_of(column, row));
    if (column->order->comparison == COMPARE_DELTA)
        g_snprintf(text, NUMBER_SIZE, "%+.*f", metric->kind == METRIC_COUNT ? 0 : 3,
                   after - before);
    else if (before > 0)
        g_snprintf(text, NUMBER_SIZE, "x %.3f", after / before);
    else
        g_strlcpy(text, after > 0 ? "new" : "", NUMBER_SIZE);
}

static void append_margin(const struct text_column *column, const struct row *row,
                          char text[NUMBER_SIZE])
{
    const struct metric *metric = column->choice.metric;
    const double margin = row->margin[flavour_of(column, row)],
                 before = metric_value(metric, row->values[flavour_of(column, row)]);
    const size_t length = strlen(text);
    if (column->order->comparison != COMPARE_RATIO)
        g_snprintf(text + length, NUMBER_SIZE - length, " +-%.*f",
                   metric->kind == METRIC_COUNT ? 0 : 3, margin);
    else if (before > 0)
        g_snprintf(text + length, NUMBER_SIZE - length, " +-%.3f", margin / before);
}

static void format_value(const struct text_column *column, const struct row *row, bool hides_zero,
                         char text[NUMBER_SIZE])
{
    const struct metric *metric = column->choice.metric;
    const uint64_t *values = metric ? values_of(column, row) : NULL;
    const struct cell cell = !metric && row->cells ? row->cells[column->field] : (struct cell){0};
    text[0] = '\0';
    if (cell.kind == CELL_NUMBER || cell.kind == CELL_ADDRESS)
        g_snprintf(text, NUMBER_SIZE, cell.kind == CELL_NUMBER ? "%" PRIu64 : "0x%" PRIx64,
                   cell.number);
    else if (cell.kind == CELL_REAL && column->shown)
        g_snprintf(text, NUMBER_SIZE, "%.*f", column->shown->decimals, cell.real);
    else if (!values || (hides_zero && !metric_amount(metric, values) &&
                         !metric_amount(metric, row->values[flavour_of(column, row)])))
        return;
    else if (is_difference(column))
        format_difference(column, row, text);
    else if (metric->kind == METRIC_COUNT)
        g_snprintf(text, NUMBER_SIZE, "%" PRIu64, metric_amount(metric, values));
    else
        g_snprintf(text, NUMBER_SIZE, metric->kind == METRIC_TIME ? "%.3f" : "%.2f",
                   metric_value(metric, values));
    if (column->has_margins && values)
        append_margin(column, row, text);
}

static int numbers_width(const struct text_column *column)
{
    const struct metric_choice *choice = &column->choice;
    return (choice->shows_value ? column->value_width : -1) +
           (choice->shows_percent ? 1 + PERCENT_WIDTH : 0);
}

static bool has_column(const GArray *columns, const struct text_column *column)
{
    const struct metric_choice *choice = &column->choice;
    for (guint i = 0; i < columns->len; i++) {
        const struct metric_choice *other = &g_array_index(columns, struct text_column, i).choice;
        if (other->metric == choice->metric && other->field == choice->field &&
            other->flavour == choice->flavour &&
            g_array_index(columns, struct text_column, i).side == column->side)
            return true;
    }
    return false;
}

/* Fits the choice to what the table has. False if it has nothing of the kind. */
static bool adapt(struct text_column *column, const struct report_table *table)
{
    struct metric_choice *choice = &column->choice;
    choice->shows_value |= choice->shows_percent && is_difference(column);
    choice->shows_percent &=
        choice->metric && choice->metric->kind != METRIC_RATIO && !is_difference(column);
    if (!choice->metric) {
        while (table->fields[column->field] &&
               strcmp(table->fields[column->field], choice->field) != 0)
            column->field++;
        return table->fields[column->field] && strcmp(choice->field, "name") != 0 &&
               choice->shows_value;
    }
    if (table->layout == LAYOUT_CALLS && choice->flavour == EXCLUSIVE)
        choice->flavour = ATTRIBUTED;
    else if (table->layout != LAYOUT_CALLS && !(table->flavours >> choice->flavour & 1))
        choice->flavour = table->flavours >> INCLUSIVE & 1 ? INCLUSIVE : EXCLUSIVE;
    return choice->shows_value || choice->shows_percent;
}

static void add_side(GArray *columns, const struct report_table *table, struct text_column column)
{
    const struct metric_choice choice = column.choice;
    static const char *const prefixes[FLAVOURS] = {"Excl. ", "Incl. ", "Attr. "};

    if (!adapt(&column, table) || has_column(columns, &column))
        return;
    column.has_margins = table->has_margins && has_marks(&column);
    g_autofree char *name = text_printable(choice.metric  ? choice.metric->name
                                           : column.shown ? column.shown->heading
                                                          : choice.field);
    g_autofree char *side = choice.metric && column.order->sides->count > 1
                                ? g_strdup_printf(" #%zu", column.side + 1)
                                : NULL;
    column.heading = g_strconcat(
        choice.metric && table->flavours != EXCLUSIVE_ONLY ? prefixes[column.choice.flavour] : "",
        name, side, NULL);
    for (guint i = 0; i < table->rows->len; i++) {
        char text[NUMBER_SIZE];
        format_value(&column, &g_array_index(table->rows, struct row, i), false, text);
        column.value_width = MAX(column.value_width, (int)strlen(text));
    }
    column.width = MAX(numbers_width(&column), (int)strlen(column.heading));
    g_array_append_val(columns, column);
}

static void add_column(GArray *columns, const struct report_table *table, const struct order *order,
                       struct metric_choice choice)
{
    for (size_t side = 0; side < (choice.metric ? order->sides->count : 1); side++)
        add_side(columns, table,
                 (struct text_column){.choice = choice,
                                      .order = order,
                                      .side = side,
                                      .value_width = (int)strlen("sec.")});
}

static int total_width(const GArray *columns)
{
    int width = 0;
    for (guint i = 0; i < columns->len; i++)
        width += g_array_index(columns, struct text_column, i).width + GAP;
    return width;
}

/* NULL unless system time is so much of the CPU time that its share of each row is worth a column.
 */
static const struct metric *notable_system_time(const struct printer *printer)
{
    const struct metric *cpu = metric_named(printer->metrics, "cpu"),
                        *system = metric_named(printer->metrics, "system");
    return cpu && system && printer->order->sides->count == 1 &&
                   metric_value(system, printer->total) >=
                       MAX(NOTABLE_SYSTEM_SHARE * metric_value(cpu, printer->total),
                           NOTABLE_SYSTEM_SECONDS)
               ? system
               : NULL;
}

static bool is_shown_by_line(const struct printer *printer, const struct metric *metric)
{
    const struct metric_traits *traits =
        printer->catalog->columns[__builtin_ctz(metric->columns)].traits;
    return traits && traits->is_shown_by_line;
}

/* The parts into which a language divides user time. Returns whether they are worth showing. */
static bool add_parts_of_time(const struct printer *printer, const struct report_table *table,
                              GArray *columns)
{
    const struct metric *cpu = metric_named(printer->metrics, "cpu"),
                        *user = metric_named(printer->metrics, "user"),
                        *all = (const struct metric *)printer->metrics->data;
    if (!table->is_by_line || printer->order->metric != cpu || printer->order->sides->count > 1)
        return false;
    double divided = 0;
    for (guint i = 0; i < printer->metrics->len; i++)
        divided += is_shown_by_line(printer, &all[i]) ? metric_value(&all[i], printer->total) : 0;
    if (divided <= NOTABLE_DIVIDED_SHARE * metric_value(user, printer->total))
        return false;
    for (guint i = 0; i < printer->metrics->len; i++)
        if (is_shown_by_line(printer, &all[i]))
            add_column(columns, table, printer->order,
                       (struct metric_choice){&all[i], NULL, INCLUSIVE, true, false});
    return true;
}

/* Default columns give way from the right: first inclusive ones, then whole metrics. */
static GArray *choose_columns(const struct printer *printer, const struct report_table *table,
                              bool *has_dropped_metric)
{
    GArray *columns = g_array_new(false, false, sizeof(struct text_column));
    g_array_set_clear_func(columns, clear_column);
    for (const struct shown_field *shown = table->shown_fields; shown && shown->field; shown++)
        add_side(columns, table,
                 (struct text_column){.choice = {.field = shown->field, .shows_value = true},
                                      .shown = shown,
                                      .order = printer->order,
                                      .value_width = (int)strlen(shown->unit)});
    if (table->shown_fields)
        return columns;
    g_autoptr(GArray) defaults = metric_list_default(printer->metrics);
    const GArray *choices = printer->choices ? printer->choices : defaults;
    const struct order *order = printer->order;
    if (!printer->choices && !order->metric->is_shown)
        add_column(columns, table, order,
                   (struct metric_choice){order->metric, NULL,
                                          order->metric->is_of_calls ? INCLUSIVE : order->flavour,
                                          true, true});
    for (guint i = 0; i < choices->len; i++)
        add_column(columns, table, order, g_array_index(choices, struct metric_choice, i));
    const struct metric *system = printer->choices ? NULL
                                  : add_parts_of_time(printer, table, columns)
                                      ? metric_named(printer->metrics, "system")
                                      : notable_system_time(printer);
    if (system)
        add_column(columns, table, order,
                   (struct metric_choice){system, NULL, INCLUSIVE, true, false});
    for (int pass = 0; pass < 2 && !printer->choices; pass++) {
        for (guint i = columns->len; i-- && total_width(columns) > MOST_WIDTH - GAP - 1;) {
            const struct metric_choice *choice =
                &g_array_index(columns, struct text_column, i).choice;
            if (choice->metric == order->metric ||
                (pass == 0 && (choice->flavour != INCLUSIVE || choice->metric->is_of_calls)))
                continue;
            *has_dropped_metric |= pass == 1;
            i -= (guint)g_array_index(columns, struct text_column, i).side;
            g_array_remove_range(columns, i, order->sides->count);
        }
    }
    return columns;
}

static void append_numbers(GString *line, const struct text_column *column, const char *value,
                           const char *percent, bool is_marked)
{
    g_string_append_printf(line, "%*s", column->width - numbers_width(column), "");
    if (column->choice.shows_value)
        g_string_append_printf(line, "%*s%s", column->value_width, value,
                               column->choice.shows_percent ? " " : "");
    if (column->choice.shows_percent)
        g_string_append_printf(line, "%*s", PERCENT_WIDTH, percent);
    g_string_append_printf(line, "%-*s", GAP, is_marked ? "!" : "");
}

static void put_line(const struct printer *printer, GString *line, const char *code)
{
    code = *code ? style(printer, code) : code;
    fprintf(printer->out, "%s%s%s\n", code, g_strchomp(line->str), *code ? "\033[m" : "");
}

static void print_headings(const struct printer *printer, const struct report_table *table,
                           const GArray *columns)
{
    const char *margin = table->layout == LAYOUT_LISTING ? "   " : "";
    g_autoptr(GString) names = g_string_new(margin), units = g_string_new(margin);
    for (guint i = 0; i < columns->len; i++) {
        const struct text_column *column = &g_array_index(columns, struct text_column, i);
        const struct metric *metric = column->choice.metric;
        g_string_append_printf(names, "%*s%*s", column->width, column->heading, GAP, "");
        append_numbers(units, column,
                       metric && metric->kind == METRIC_TIME &&
                               !(column->side && column->order->comparison == COMPARE_RATIO)
                           ? "sec."
                       : column->shown ? column->shown->unit
                                       : "",
                       "%", false);
    }
    put_line(printer, g_string_append(names, table->layout == LAYOUT_LISTING ? "" : "Name"),
             "\033[1m");
    put_line(printer, units, "\033[1m");
}

static void print_row(const struct printer *printer, const struct report_table *table,
                      const GArray *columns, const struct row *row)
{
    const bool is_listing = table->layout == LAYOUT_LISTING;
    g_autoptr(GString) line = g_string_new(!is_listing ? "" : row->is_hot ? "## " : "   ");
    for (guint i = 0; i < columns->len; i++) {
        const struct text_column *column = &g_array_index(columns, struct text_column, i);
        char value[NUMBER_SIZE], percent[NUMBER_SIZE] = "";
        format_value(column, row, is_listing, value);
        if (*value && column->choice.shows_percent) {
            const double total =
                metric_value(column->choice.metric,
                             side_values(column->order->sides, printer->total, column->side));
            g_snprintf(percent, sizeof percent, "%.2f",
                       total > 0
                           ? 100 * metric_value(column->choice.metric, values_of(column, row)) /
                                 total
                           : 0);
        }
        append_numbers(line, column, value, percent,
                       has_marks(column) &&
                           row->significant[flavour_of(column, row)] >> column->side & 1);
    }
    if (table->layout == LAYOUT_CALLS)
        g_string_append_c(line, row->kind == ROW_PLAIN ? '*' : ' ');
    g_autofree char *label = text_printable(row->label);
    put_line(printer, g_string_append(line, label), row->is_hot ? "\033[31m" : "");
}

static void print_folded(const struct printer *printer, const struct report_table *table)
{
    const struct metric *metric = printer->order->metric;
    for (guint i = 0; i < table->rows->len; i++) {
        const struct row *row = &g_array_index(table->rows, struct row, i);
        g_autoptr(GString) numbers = g_string_new(NULL);
        uint64_t most = 0;
        for (size_t side = 0; side < printer->order->sides->count; side++) {
            const uint64_t amount = metric_amount(
                metric, side_values(printer->order->sides, row->values[EXCLUSIVE], side));
            const uint64_t shown = metric->kind == METRIC_TIME ? (amount + 500) / 1000 : amount;
            g_string_append_printf(numbers, " %" PRIu64, shown);
            most = MAX(most, shown);
        }
        g_autofree char *stack = most ? text_printable(row->label) : NULL;
        if (most)
            fprintf(printer->out, "%s%s\n", stack, numbers->str);
    }
}

static void print_legend(const struct printer *printer, const struct report_table *table)
{
    const uint32_t sides = printer->order->sides->count;
    for (uint32_t side = 0; side < sides && sides > 1; side++) {
        g_autofree char *name = catalog_side_name(printer->catalog, side),
                        *printable = text_printable(name);
        fprintf(printer->out, "#%u is %s; %s", side + 1, printable,
                side + 1 < sides     ? ""
                : table->is_untested ? "this report does not test for noise\n"
                                     : "! marks a difference from #1 beyond noise\n");
    }
    if (table->has_margins)
        fputs("+- gives the interval around each change, from how the runs differ\n", printer->out);
    for (uint32_t side = 1; side < sides; side++)
        if (table->drifts[side] > 0)
            fprintf(printer->out, "The marks of #%u allow for a drift of %+.1f%% in everything\n",
                    side + 1, 100 * (table->drifts[side] - 1));
}

static void print_table(struct printer *printer, const struct report_table *table)
{
    printer_begin(printer, table->key);
    if (table->layout == LAYOUT_FOLDED) {
        print_folded(printer, table);
        return;
    }
    bool has_dropped_metric = false;
    g_autoptr(GArray) columns = choose_columns(printer, table, &has_dropped_metric);
    g_autofree char *title = text_printable(table->title);
    fprintf(printer->out, "%s\n", title);
    print_legend(printer, table);
    fputc('\n', printer->out);
    print_headings(printer, table, columns);
    for (guint i = 0; i < table->rows->len; i++)
        if (table->layout != LAYOUT_SPOTS ||
            g_array_index(table->rows, struct row, i).kind == ROW_PLAIN)
            print_row(printer, table, columns, &g_array_index(table->rows, struct row, i));
    if (table->hidden_rows)
        fprintf(printer->out, "... and %zu more; -limit 0 shows all\n", table->hidden_rows);
    if (has_dropped_metric)
        fputs("Some metrics do not fit; -metric_list names them, and -metrics chooses\n",
              printer->out);
}

static void print_facts(struct printer *printer, const struct report_facts *facts)
{
    printer_begin(printer, facts->key);
    int width = 0;
    for (guint i = 0; i < facts->labels->len; i++)
        width = MAX(width, (int)MIN(strlen(facts->labels->pdata[i]), WIDEST_LABEL));
    for (guint i = 0; i < facts->labels->len; i++) {
        g_autofree char *label = text_printable(facts->labels->pdata[i]),
                        *text = text_printable(facts->lines->pdata[i]);
        g_autoptr(GString) line = g_string_new(NULL);
        g_string_printf(line, "%-*s  %s", width, label, text);
        put_line(printer, line,
                 strcmp(label, "Warning") == 0   ? "\033[33m"
                 : strcmp(label, "Finding") == 0 ? "\033[1m"
                                                 : "");
    }
}

const struct format text_format = {"text", print_table, print_facts, "", "\n", ""};
