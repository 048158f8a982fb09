/* Lists by function, load object, source line and instruction. */
#include "analyzer/reports/grouping.h"
#include "analyzer/reports/reports.h"
#include "analyzer/reports/unnamed.h"
#include "analyzer/view/labels.h"

#include <inttypes.h>

struct flat_report {
    const char *key, *title;
    const char *const *fields;
    bool needs_lines;
    frame_classifier *classify;
    /* Completes and adds the function_row of the group that `frame` is in. */
    void (*add_row)(struct report_table *table, const struct frame *frame, struct row row);
};

static bool by_function(const struct frame *frame, struct group_key *key, const void *context)
{
    (void)context;
    key->owner = frame->function;
    return true;
}

static const char *const function_fields[] = {"name",      "object",  "address", "size",
                                              "qualifier", "aliases", NULL};

static void add_function(struct report_table *table, const struct frame *frame, struct row row)
{
    const struct function *function = frame->function;
    const struct symbol *symbol =
        function->symbol && function->symbol->end != UINT64_MAX ? function->symbol : NULL;
    row.cells =
        (struct cell[]){text_cell(function->name),
                        object_cell(function->object),
                        symbol ? address_cell(symbol->start) : (struct cell){0},
                        symbol ? number_cell(symbol->end - symbol->start) : (struct cell){0},
                        text_cell(function->qualifier),
                        text_cell(table_keep(table, function_aliases(function)))};
    table_add(table, row);
}

static bool by_object(const struct frame *frame, struct group_key *key, const void *context)
{
    (void)context;
    key->owner = frame->function->object ? (const void *)frame->function->object : frame->function;
    return true;
}

static void add_object(struct report_table *table, const struct frame *frame, struct row row)
{
    const struct load_object *object = frame->function->object;
    row.label = object ? object->name : frame->function->name;
    row.cells = (struct cell[]){
        text_cell(row.label), text_cell(object ? object->identity->path : NULL),
        text_cell(object && *object->identity->build_id ? object->identity->build_id : NULL)};
    table_add(table, row);
}

static const char *with_line(struct report_table *table, const char *label,
                             struct source_place place)
{
    return table_keep(table, frame_description(label, place));
}

static void add_line(struct report_table *table, const struct frame *frame, struct row row)
{
    const struct function *function = frame->function;
    row.label = function->object && !frame->place.line
                    ? table_format(table, "%s, no line", function->label)
                    : with_line(table, function->label, frame->place);
    row.cells =
        (struct cell[]){text_cell(function->name), object_cell(function->object),
                        file_cell(frame->place), line_cell(frame->place), path_cell(frame->place)};
    table_add(table, row);
}

static bool by_instruction(const struct frame *frame, struct group_key *key, const void *context)
{
    const struct site *site = frame->site;
    if (!site->object)
        return group_by_line(frame, key, context);
    *key = (struct group_key){site->object, GUINT_TO_POINTER(site->role), site_instruction(site)};
    return frame->is_innermost;
}

/* An offset is from the symbol, which for an inlined call is another function's. */
static const char *instruction_label(struct report_table *table, const struct frame *frame,
                                     uint64_t address)
{
    const struct site *site = frame->site;
    const struct symbol *symbol = load_object_function(site->object, address);
    const char *label =
        frame->function->symbol == symbol && !symbol->is_gap
            ? table_format(table, "%s + 0x%" PRIx64, frame->function->label,
                           address - symbol->start)
            : table_format(table, "%s at 0x%" PRIx64, frame->function->label, address);
    label = with_line(table, label, frame->place);
    if (site->role == OUTCOME_BRANCH_TARGET)
        return table_format(table, "%s <branch target>", label);
    return site->role == OUTCOME_SAMPLED || site->role == ROLE_CALLER
               ? label
               : table_format(table, "%s (%s)", label, outcome_names[site->role]);
}

static void add_instruction(struct report_table *table, const struct frame *frame, struct row row)
{
    const struct site *site = frame->site;
    const uint64_t address = site->object ? site_instruction(site) : 0;
    row.label = site->object ? instruction_label(table, frame, address)
                             : with_line(table, frame->function->label, frame->place);
    row.cells =
        (struct cell[]){text_cell(frame->function->name),
                        object_cell(site->object ? site->object : frame->function->object),
                        site->object ? address_cell(address) : (struct cell){0},
                        file_cell(frame->place),
                        line_cell(frame->place),
                        text_cell(site->role == ROLE_CALLER ? NULL : outcome_names[site->role]),
                        path_cell(frame->place)};
    table_add(table, row);
}

static bool has_only_waited(const struct catalog *catalog, const uint64_t *values)
{
    for (uint32_t i = 0; i < catalog->width; i++)
        if (values[i] && catalog->columns[i].meaning != MEANS_WALL &&
            catalog->columns[i].meaning != MEANS_WALL_BLOCKED)
            return false;
    return true;
}

static struct report_table *build(const struct analysis *analysis, const struct flat_report *report,
                                  const GPtrArray *only)
{
    const struct view *view = analysis_view(analysis, report->needs_lines);
    g_autoptr(grouping) groups = grouping_for_rows(analysis, view, report->classify, NULL);
    struct report_table *table = table_new(report->key, analysis_title(analysis, report->title),
                                           report->fields, BOTH_FLAVOURS);
    const uint64_t *values = table_keep(table, g_steal_pointer(&groups->values));
    const double *variances = table_keep(table, g_steal_pointer(&groups->variances));
    const bool hides_waits = analysis_prints_text(analysis) && !analysis_names_wall(analysis);
    for (guint i = 0; i < groups->first_frames->len; i++) {
        const struct frame *frame = groups->first_frames->pdata[i];
        const struct row row = function_row(frame->function, values, variances, groups->width, i);
        if (frame->function->number != SITE_TOTAL &&
            are_all_zero(row.values[INCLUSIVE], groups->width))
            continue; /* a view also has frames that no stack uses */
        if (!only && frame->function->number != SITE_TOTAL && hides_waits &&
            has_only_waited(analysis->catalog, row.values[INCLUSIVE]))
            continue;
        if (!only || g_ptr_array_find((GPtrArray *)only, frame->function, NULL))
            report->add_row(table, frame, row);
    }
    table_sort(table, only ? 0 : 1, &analysis->order);
    return table;
}

static const char *object_name(const struct load_object *object)
{
    return object->name;
}

/* Two builds of a program have one name, and perhaps one path. */
static const char *object_build(const struct load_object *object)
{
    return *object->identity->build_id ? object->identity->build_id : object->identity->path;
}

/* In text, namesakes in different load objects are told apart by those. */
static void qualify_namesakes(struct report_table *table, const char *format,
                              const char *(*describe)(const struct load_object *))
{
    struct row *rows = (struct row *)table->rows->data;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal),
                          repeated = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < table->rows->len; i++)
        if (!g_hash_table_add(seen, (char *)rows[i].label))
            g_hash_table_add(repeated, (char *)rows[i].label);
    for (guint i = 0; i < table->rows->len; i++) {
        const struct load_object *object = ((const struct function *)rows[i].subject)->object;
        if (object && g_hash_table_contains(repeated, rows[i].label))
            rows[i].label = table_format(table, format, rows[i].label, describe(object));
    }
}

static const struct flat_report functions_report = {"functions", "Functions", function_fields,
                                                    false,       by_function, add_function};

struct report_table *function_table(const struct analysis *analysis)
{
    struct report_table *table = build(analysis, &functions_report, NULL);
    qualify_namesakes(table, "%s (<%s>)", object_name);
    qualify_namesakes(table, "%s (build %s)", object_build);
    return table;
}

static void print_limited(const struct analysis *analysis, struct report_table *table)
{
    table->limit = analysis_limit(analysis, USUAL_TEXT_LIMIT);
    analysis_print_table(analysis, table);
    table_free(table);
}

void print_functions(const struct analysis *analysis, struct report_table *table, size_t text_limit)
{
    g_autoptr(report_facts) advice =
        analysis_prints_text(analysis) ? unnamed_code_advice(analysis, table) : NULL;
    table->limit = analysis_limit(analysis, text_limit);
    analysis_print_table(analysis, table);
    if (advice && advice->lines->len)
        analysis_print_facts(analysis, advice);
}

void report_functions(const struct analysis *analysis)
{
    g_autoptr(report_table) table = function_table(analysis);
    print_functions(analysis, table, USUAL_TEXT_LIMIT);
}

static void add_function_in_full(struct report_table *table, const struct frame *frame,
                                 struct row row)
{
    const struct function *function = frame->function;
    const struct symbol *symbol = function->symbol;
    GString *label = g_string_new(function->name);
    if (function->object)
        g_string_append_printf(label, " in %s", function->object->name);
    if (symbol && !symbol->is_gap)
        g_string_append_printf(label, " at 0x%" PRIx64 ", %" PRIu64 " bytes", symbol->start,
                               symbol->end - symbol->start);
    if (function->declared.file)
        g_string_append_printf(label, ", from line %u in \"%s\"", function->declared.line,
                               function->declared.file->path);
    g_autofree char *aliases = function_aliases(function);
    if (aliases)
        g_string_append_printf(label, "; the same code is %s", aliases);
    row.label = table_keep(table, g_string_free(label, false));
    add_function(table, frame, row);
}

bool report_fsingle(const struct analysis *analysis, const char *argument, GError **error)
{
    static const struct flat_report report = {"fsingle", "Function",  function_fields,
                                              false,     by_function, add_function_in_full};
    g_autoptr(GPtrArray) functions =
        find_functions(analysis_view(analysis, false), argument, error);
    if (functions)
        print_limited(analysis, build(analysis, &report, functions));
    return functions;
}

void report_fsummary(const struct analysis *analysis)
{
    static const struct flat_report report = {"fsummary", "Functions", function_fields,
                                              false,      by_function, add_function_in_full};
    print_limited(analysis, build(analysis, &report, NULL));
}

void report_objects(const struct analysis *analysis)
{
    static const char *const fields[] = {"name", "path", "build_id", NULL};
    static const struct flat_report report = {"objects", "Load objects", fields,
                                              false,     by_object,      add_object};
    print_limited(analysis, build(analysis, &report, NULL));
}

void report_lines(const struct analysis *analysis)
{
    static const char *const fields[] = {"function", "object", "file", "line", "path", NULL};
    static const struct flat_report report = {"lines", "Lines",       fields,
                                              true,    group_by_line, add_line};
    struct report_table *table = build(analysis, &report, NULL);
    table->is_by_line = true;
    print_limited(analysis, table);
}

void report_pcs(const struct analysis *analysis)
{
    static const char *const fields[] = {"function", "object",      "address", "file",
                                         "line",     "attribution", "path",    NULL};
    static const struct flat_report report = {"pcs", "Instructions", fields,
                                              true,  by_instruction, add_instruction};
    print_limited(analysis, build(analysis, &report, NULL));
}
