#include "analyzer/features/waits/wait_subjects.h"

#include "analyzer/features/waits/wait_groups.h"
#include "analyzer/features/waits/wait_stacks.h"
#include "analyzer/features/waits/wait_unfinished.h"
#include "analyzer/features/waits/waiters.h"
#include "analyzer/reports/reports.h"
#include "analyzer/reports/shares.h"
#include "common/host/text.h"

#define NEARLY_ALL 0.9

/* How much text shows, unless the user has given a limit. */
struct extent {
    size_t subjects, stacks;
    bool is_preview;
};
static const struct extent whole = {16, 3, false}, preview = {4, 1, true};

static const char *const stack_fields[] = {"id",   "name",    "role",  "function", "file",
                                           "line", "threads", "stack", NULL};

const char *chunk_format(GStringChunk *texts, const char *format, ...)
{
    g_autofree char *text = FORMATTED(format);
    return g_string_chunk_insert(texts, text);
}

bool groups_waits(const struct analysis *analysis)
{
    return analysis_prints_text(analysis) && analysis_limit(analysis, 1);
}

static bool is_left_out(struct extent extent, struct idleness idleness)
{
    return extent.is_preview && (double)idleness.idle > NEARLY_ALL * (double)idleness.wall;
}

static void add_use(const struct analysis *analysis, struct report_table *table,
                    const struct wait_subject *subject, const struct use *use)
{
    auto_told_stack stack = told_stack_of(analysis, use->node);
    const struct frame *own = told_stack_own(&stack);
    const char *threads = table_keep(table, listed_threads(use->threads));
    g_autofree char *brief = told_stack_brief(&stack), *who = told_threads(analysis, use->threads);
    const struct cell cells[] = {
        number_cell(subject->id), text_cell(subject->name.name),
        text_cell(use->role),     text_cell(own->function->name),
        path_cell(own->place),    line_cell(own->place),
        text_cell(threads),       text_cell(table_keep(table, told_stack_folded(&stack)))};
    table_add(table,
              (struct row){.label = table_format(table, "  %s by %s in %s", use->role, who, brief),
                           .values = {use->values, use->values},
                           .cells = cells});
}

/* Appends the rows of one role, heaviest first. */
static void add_role(const struct analysis *analysis, struct report_table *table,
                     const struct wait_subject *subject, const char *role,
                     const struct order *order, struct extent extent)
{
    const size_t limit = groups_waits(analysis) ? extent.stacks : 0;
    g_autoptr(report_table) sorted = table_new(NULL, NULL, (const char *[]){NULL}, EXCLUSIVE_ONLY);
    for (guint i = 0; i < subject->uses->len; i++) {
        const struct use *use = subject->uses->pdata[i];
        if (use->role == role && !is_left_out(extent, use->idleness))
            table_add(sorted, (struct row){.label = use->key,
                                           .values = {use->values, use->values},
                                           .subject = use});
    }
    table_sort(sorted, 0, order);
    sorted->limit = limit;
    table_apply_limit(sorted);
    for (guint i = 0; i < sorted->rows->len; i++)
        add_use(analysis, table, subject, g_array_index(sorted->rows, struct row, i).subject);
    if (sorted->hidden_rows && limit > 1)
        table_add_remark(table,
                         table_format(table, "  ... and %s at %zu more stack%s", role,
                                      sorted->hidden_rows, sorted->hidden_rows == 1 ? "" : "s"));
}

static void add_uses(const struct analysis *analysis, struct report_table *table,
                     const struct wait_family *family, const struct wait_subject *subject,
                     struct extent extent)
{
    for (size_t i = 0; i < FAMILY_METRICS; i++) {
        struct order order = analysis->order;
        order.metric = i ? metric_named(analysis->metrics, family->metrics[i]) : order.metric;
        if (family->roles[i] && order.metric)
            add_role(analysis, table, subject, family->roles[i], &order, extent);
    }
}

/* Sorted and limited, after its total. `fields` is filled in, and must outlive it. */
static struct report_table *subject_table(const struct analysis *analysis, struct wait_tally *tally,
                                          const char *fields[], struct extent extent)
{
    const struct wait_family *family = tally->family;
    memcpy(fields, (const char *[]){"name", "id", "kind"}, 3 * sizeof *fields);
    memcpy(fields + 3, family->fields, sizeof family->fields);
    struct report_table *table = shares_new(analysis, family->keys[0], family->title, fields);
    /* The total is the family's, and not the whole profile's. */
    struct row *total = &g_array_index(table->rows, struct row, 0);
    total->values[EXCLUSIVE] = total->values[INCLUSIVE] = tally->total.value;
    g_autoptr(GPtrArray) subjects =
        groups_waits(analysis) ? wait_groups_of(tally) : g_ptr_array_ref(tally->subjects);
    for (guint i = 0; i < subjects->len; i++) {
        const struct wait_subject *subject = subjects->pdata[i];
        struct cell cells[3 + SUBJECT_FIELDS] = {
            text_cell(subject->name.name), number_cell(subject->id), text_cell(subject->name.kind)};
        memcpy(cells + 3, subject->name.cells, sizeof subject->name.cells);
        if (!are_all_zero(subject->values, analysis->catalog->width) &&
            !is_left_out(extent, subject->idleness))
            table_add(table, (struct row){.label = subject->name.label,
                                          .values = {subject->values, subject->values},
                                          .cells = cells,
                                          .subject = subject});
    }
    table_sort(table, 1, &analysis->order);
    table->limit = analysis_limit(analysis, extent.subjects);
    table_apply_limit(table);
    return table;
}

/* Text has each subject's stacks under it. Programs get two tables, joined by `id`. */
static void print_subjects(const struct analysis *analysis, struct wait_tally *tally,
                           struct extent extent)
{
    const bool is_nested = analysis_prints_text(analysis);
    const char *fields[3 + SUBJECT_FIELDS + 1];
    g_autoptr(report_table) subjects = subject_table(analysis, tally, fields, extent);
    g_autoptr(report_table) stacks =
        table_new(tally->family->keys[1], g_strdup(subjects->title), stack_fields, EXCLUSIVE_ONLY);
    const struct cell no_cells[G_N_ELEMENTS(stack_fields)] = {0};
    for (guint i = 0; i < subjects->rows->len; i++) {
        struct row row = g_array_index(subjects->rows, struct row, i);
        row.cells = no_cells;
        if (is_nested)
            table_add(stacks, row);
        if (row.subject)
            add_uses(analysis, stacks, tally->family, row.subject, extent);
    }
    if (extent.is_preview)
        table_add_remark(stacks,
                         table_format(stacks, "... -%s shows more, with the idle threads' waits",
                                      subjects->key));
    else
        stacks->hidden_rows = subjects->hidden_rows;
    if (!is_nested)
        analysis_print_table(analysis, subjects);
    analysis_print_table(analysis, stacks);
}

static GArray *family_choices(const struct analysis *analysis, const struct wait_family *family)
{
    GArray *choices = g_array_new(false, false, sizeof(struct metric_choice));
    for (size_t i = 0; i < FAMILY_METRICS; i++) {
        const struct metric_choice choice = {
            .metric = metric_named(analysis->metrics, family->metrics[i]),
            .shows_value = true,
            .shows_percent = i == 0};
        if (choice.metric)
            g_array_append_val(choices, choice);
    }
    return choices;
}

static void print_family(const struct analysis *analysis, const struct wait_family *family,
                         struct extent extent)
{
    g_autoptr(wait_tally) tally = wait_tally_load(analysis, family);
    /* Other metrics would be columns of zeros, and no order. */
    struct analysis own = *analysis;
    g_autoptr(GArray) choices = family_choices(analysis, family);
    if (!(own.order.metric->columns & tally->columns))
        own.order.metric = metric_named(own.metrics, family->metrics[0]);
    own.choices = own.choices ? own.choices : choices;
    print_subjects(&own, tally, extent);
    if (!extent.is_preview)
        print_unfinished(&own, tally);
}

bool report_wait_family(const struct analysis *analysis, const struct wait_family *family,
                        GError **error)
{
    g_autofree char *command = g_strconcat("-", family->keys[0], NULL);
    if (!metric_named(analysis->metrics, family->metrics[0]))
        return fail(error, FAILURE_USAGE, "%s needs %s, which was not recorded; run collect %s on",
                    command, family->metrics[0], family->option);
    if (!require_single_samples(analysis->catalog->experiments, command, "what each wait was for",
                                error))
        return false;
    print_family(analysis, family, whole);
    return true;
}

void preview_wait_family(const struct analysis *analysis, const struct wait_family *family)
{
    const uint32_t column = catalog_column(analysis->catalog, family->metrics[0]);
    if (column && analysis_profile(analysis)->total.value[column] &&
        require_single_samples(analysis->catalog->experiments, "", "", NULL))
        print_family(analysis, family, preview);
}
