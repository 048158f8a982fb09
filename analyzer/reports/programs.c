#include "analyzer/reports/programs.h"

#include "analyzer/reports/reports.h"
#include "analyzer/reports/shares.h"
#include "analyzer/view/origins.h"

#define ONE_PROGRAM 0.9 /* the share from which the others are only its launchers and helpers */

struct program {
    char *name;
    uint64_t processes;
    const struct process *last;
    bool ends_a_process; /* with no exec of another after it */
    struct amounts amounts;
};

static void free_program(void *element)
{
    g_free(((struct program *)element)->name);
    g_free(element);
}

/* Between a fork and its exec, a process only stands in for the next program. */
static bool only_starts_another(const struct image *image, const struct amounts *amounts)
{
    return image->stream != process_last_stream(image->process) && !amounts->value[COLUMN_SAMPLES];
}

static void add_process(GPtrArray *programs, GHashTable *by_name, const struct profile *profile,
                        const struct process *process)
{
    struct amounts rest = profile->processes[process->index].amounts;
    for (guint i = 0; i < process->images->len; i++) {
        const struct image *image = process->images->pdata[i];
        /* The last also gets the process's share of what no sample explains. */
        const bool is_last = i + 1 == process->images->len;
        const struct amounts amounts = is_last ? rest : profile->images[image->index];
        for (size_t j = 0; j < MAX_COLUMNS; j++)
            rest.value[j] -= amounts.value[j];
        g_autofree char *name = stream_program_name(image->stream);
        struct program *program = g_hash_table_lookup(by_name, name);
        if (!program) {
            g_ptr_array_add(programs, program = g_new0(struct program, 1));
            program->name = g_steal_pointer(&name);
            g_hash_table_insert(by_name, program->name, program);
        }
        add_values(program->amounts.value, amounts.value, MAX_COLUMNS);
        program->ends_a_process |= is_last;
        if (program->last != process && (!program->last || !only_starts_another(image, &amounts))) {
            program->processes++;
            program->last = process;
        }
    }
}

static GPtrArray *programs_of(const struct analysis *analysis)
{
    const GPtrArray *processes = analysis->catalog->processes;
    GPtrArray *programs = g_ptr_array_new_with_free_func(free_program);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    auto_selection selection = analysis_selection(analysis);
    for (guint i = 0; i < processes->len; i++)
        if (selection_takes_process(&selection, processes->pdata[i]))
            add_process(programs, by_name, analysis_profile(analysis), processes->pdata[i]);
    return programs;
}

/* NULL if there is none. Sets *share to its part of them all. */
static const struct program *costliest(const GPtrArray *programs, const struct order *order,
                                       double *share)
{
    const struct program *best = NULL;
    double most = 0, sum = 0;
    for (guint i = 0; i < programs->len; i++) {
        const struct program *program = programs->pdata[i];
        const double value = order_value(order, program->amounts.value);
        best = value > most ? program : best;
        most = MAX(most, value);
        sum += value;
    }
    *share = best ? most / sum : 1;
    return best;
}

bool has_many_programs(const struct analysis *analysis)
{
    g_autoptr(GPtrArray) programs = programs_of(analysis);
    double share;
    costliest(programs, &analysis->order, &share);
    return share < ONE_PROGRAM && analysis->catalog->sides.count == 1;
}

char *program_to_select(const struct analysis *analysis, const struct frame *hottest)
{
    g_autoptr(GPtrArray) programs = programs_of(analysis);
    double share;
    const struct program *best = costliest(programs, &analysis->order, &share);
    const struct load_object *built = hottest && !object_is_installed(hottest->function->object)
                                          ? hottest->function->object
                                          : NULL;
    for (guint i = 0; built && i < programs->len; i++)
        if (strcmp(((const struct program *)programs->pdata[i])->name, built->name) == 0)
            best = programs->pdata[i];
    const bool is_a_plain_name =
        best && !strpbrk(best->name, ", ") && !g_ascii_isdigit(*best->name);
    return is_a_plain_name && best->ends_a_process ? g_strdup(best->name) : NULL;
}

void print_programs(const struct analysis *analysis, size_t text_limit)
{
    static const char *const fields[] = {"name", "processes", NULL};
    g_autoptr(GPtrArray) programs = programs_of(analysis);
    struct report_table *table = shares_new(analysis, "programs", "Programs", fields);
    for (guint i = 0; i < programs->len; i++) {
        const struct program *program = programs->pdata[i];
        shares_add(table,
                   table_format(table, "%s (%" G_GUINT64_FORMAT " process%s)", program->name,
                                program->processes, program->processes == 1 ? "" : "es"),
                   program->amounts.value,
                   (struct cell[]){text_cell(program->name), number_cell(program->processes)});
    }
    shares_print(analysis, table, special_site_names[SITE_UNSAMPLED], text_limit);
}

void report_programs(const struct analysis *analysis)
{
    print_programs(analysis, USUAL_TEXT_LIMIT);
}
