/* Each sample, in order of time. */
#include "analyzer/load/kernel_cause.h"
#include "analyzer/reports/branches_tally.h"
#include "analyzer/reports/reports.h"

#include <inttypes.h>

struct kept_sample {
    const struct process *process;
    uint64_t elapsed, thread_key, tid, weight, data_address;
    const char *phase;
    struct location_in_object interrupted;
    uint32_t node, column, time_kind_columns;
    enum outcome outcome;
    bool is_further, is_wait, has_data_address;
    uint32_t first_branch, branch_count;
};

struct keeping {
    GArray *samples; /* struct kept_sample */
    struct branch_tally *tally;
};

static void keep(const struct observed_sample *observed, void *context)
{
    const struct keeping *keeping = context;
    const uint32_t first_branch = keeping->tally->seen->len;
    branch_tally_take(observed, keeping->tally);
    const struct sample *sample = observed->sample;
    const struct kept_sample kept = {
        observed->image->process,
        observed->elapsed,
        observed->thread->key,
        observed->thread->tid,
        observed->weight,
        sample->data_address,
        observed->phase,
        observed->interrupted_pc
            ? image_locate(observed->image, observed->interrupted_pc, sample->time, NULL)
            : (struct location_in_object){0},
        observed->node,
        observed->column,
        observed->time_kind_columns,
        observed->outcome,
        !observed->count,
        observed->state != STATE_RUNNING,
        sample->flags & SAMPLE_HAS_DATA_ADDRESS && outcome_keeps_data_address(observed->outcome),
        first_branch,
        keeping->tally->seen->len - first_branch};
    g_array_append_val(keeping->samples, kept);
}

static void *begin(const struct analysis *analysis)
{
    (void)analysis;
    const struct keeping keeping = {g_array_new(false, false, sizeof(struct kept_sample)),
                                    branch_tally_new()};
    keeping.tally->seen = g_array_new(false, false, sizeof(struct seen_branch));
    return g_memdup2(&keeping, sizeof keeping);
}

static void discard(void *state)
{
    struct keeping *keeping = state;
    g_array_unref(keeping->samples);
    branch_tally_free(keeping->tally);
    g_free(keeping);
}

const struct gatherer samples_gatherer = {begin, keep, discard};

static int by_time(const void *a, const void *b)
{
    const struct kept_sample *x = a, *y = b;
    return (x->elapsed > y->elapsed) - (x->elapsed < y->elapsed);
}

/* The waits of wall count as no samples, and weigh nothing in any other metric. */
static void drop_waits_unless_asked(const struct analysis *analysis, GArray *samples)
{
    const bool is_asked = analysis_names_wall(analysis);
    struct kept_sample *all = (struct kept_sample *)samples->data;
    guint kept = 0;
    for (guint i = 0; i < samples->len; i++)
        if (is_asked || !all[i].is_wait)
            all[kept++] = all[i];
    g_array_set_size(samples, kept);
}

/* A stack's text, which is made once for each node. */
struct shown_stack {
    const struct frame *leaf; /* where the thread was, and not what the kernel did for it */
    const char *text;
};

static const struct shown_stack *stack_of(struct report_table *table, GHashTable *known,
                                          const struct tree *tree, const struct view *view,
                                          uint32_t leaf)
{
    struct shown_stack *stack = g_hash_table_lookup(known, GUINT_TO_POINTER(leaf));
    if (stack)
        return stack;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    view_stack(view, tree, leaf, frames);
    GString *text = g_string_new(NULL);
    for (guint i = frames->len; i-- && frames->pdata[i] != view_frame(view, SITE_TOTAL);)
        append_folded_frame(text, ((const struct frame *)frames->pdata[i])->function);
    stack = table_keep(table, g_new(struct shown_stack, 1));
    const bool has_cause =
        frames->len > 1 && site_is_kernel_cause(((const struct frame *)frames->pdata[0])->site);
    *stack = (struct shown_stack){frames->pdata[has_cause],
                                  table_keep(table, g_string_free(text, false))};
    g_hash_table_insert(known, GUINT_TO_POINTER(leaf), stack);
    return stack;
}

/* In text, a line each under their sample. */
static void add_branches(struct report_table *table, const struct seen_branch *branches,
                         uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        g_autofree char *text = branch_edge_text(branches[i].edge, seen_branch_flags(&branches[i]));
        table_add_remark(table, table_format(table, "  %s", text));
    }
}

/* For programs: "FROM>TO FLAGS;...". */
static struct cell branches_cell(struct report_table *table, const struct seen_branch *branches,
                                 uint32_t count)
{
    if (!count)
        return (struct cell){0};
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s0x%" PRIx64 ">0x%" PRIx64 " %s", i ? ";" : "",
                               branches[i].edge->from.address, branches[i].edge->to.address,
                               branch_flags_text(seen_branch_flags(&branches[i])).text);
    return text_cell(table_keep(table, g_string_free(text, false)));
}

static void add_sample(const struct analysis *analysis, struct report_table *table,
                       const struct kept_sample *sample, const struct shown_stack *stack,
                       const GArray *all_branches)
{
    const struct seen_branch *branches =
        sample->branch_count
            ? &g_array_index(all_branches, struct seen_branch, sample->first_branch)
            : NULL;
    const bool is_text = analysis_prints_text(analysis);
    const struct process *process = sample->process;
    const struct thread_totals *thread =
        thread_set_find(analysis_profile(analysis)->threads, process, sample->thread_key);
    const struct site *site = stack->leaf->site;
    uint64_t *values = table_keep(table, g_new0(uint64_t, analysis->catalog->width));
    add_to_columns(values + process->first_column, sample->time_kind_columns | 1U << sample->column,
                   sample->weight);
    values[process->first_column + COLUMN_SAMPLES] = !sample->is_further;
    const struct cell none = {0};
    table_add(
        table,
        (struct row){
            .label = !is_text ? NULL
                              : table_format(table, "at %.6f s in thread %u:%u  %s",
                                             (double)sample->elapsed / 1e9, process->index + 1,
                                             thread->number, stack->text),
            .values[EXCLUSIVE] = values,
            .cells = (struct cell[]){
                seconds_cell(sample->elapsed), number_cell(process->index + 1),
                number_cell(thread->number), number_cell(sample->tid), text_cell(sample->phase),
                text_cell(stack->leaf->function->name), object_cell(site->object),
                site->object ? address_cell(site_instruction(site)) : none,
                sample->has_data_address ? address_cell(sample->data_address) : none,
                text_cell(stack->text),
                branches ? branch_flags_cell(seen_branch_flags(branches)) : none,
                is_text ? none : branches_cell(table, branches, sample->branch_count),
                text_cell(outcome_names[sample->outcome]),
                site->object && site->object == sample->interrupted.object
                    ? address_cell(sample->interrupted.address)
                    : none}});
    if (is_text)
        add_branches(table, branches, sample->branch_count);
}

bool report_samples(const struct analysis *analysis, GError **error)
{
    if (!require_times(analysis->catalog->experiments, "-samples", error) ||
        !require_single_samples(analysis->catalog->experiments, "-samples", "each sample", error))
        return false;
    static const char *const fields[] = {"time",
                                         "process",
                                         "thread",
                                         "tid",
                                         "phase",
                                         "function",
                                         "object",
                                         "address",
                                         "data_address",
                                         "stack",
                                         "flags",
                                         "branches",
                                         "attribution",
                                         "interrupted_address",
                                         NULL};
    struct keeping *keeping = analysis_gather(analysis, &samples_gatherer);
    GArray *samples = keeping->samples, *branches = keeping->tally->seen;
    const struct profile *profile = analysis_profile(analysis);
    if (branches->len)
        branch_tally_finish(keeping->tally, analysis);
    const struct view *view = analysis_view(analysis, false);
    drop_waits_unless_asked(analysis, samples);
    g_array_sort(samples, by_time);
    const guint shown = up_to_limit(samples->len, analysis_limit(analysis, 0));
    g_autoptr(report_table) table =
        table_new("samples", g_strdup("Samples in order of time"), fields, EXCLUSIVE_ONLY);
    table->is_by_run = true;
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    table->hidden_rows = samples->len - shown;
    for (size_t i = 0; i < shown; i++) {
        const struct kept_sample *sample = &g_array_index(samples, struct kept_sample, i);
        add_sample(analysis, table, sample,
                   stack_of(table, stacks, profile->tree, view, sample->node), branches);
    }
    analysis_print_table(analysis, table);
    discard(keeping);
    return true;
}
