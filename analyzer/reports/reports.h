/* The reports. Each builds tables or facts and prints them. */
#pragma once

#include "analyzer/analysis/command.h"
#include "analyzer/analysis/lookup.h"

plain_report report_overview, report_default, report_header, report_treestats, report_metric_list;
plain_report report_functions, report_fsummary, report_objects, report_lines, report_pcs;
plain_report report_callers_callees, report_calltree, report_bottomup, report_hotpath,
    report_folded;
plain_report report_hotspots, report_programs, report_threads, report_processes, report_phases;
checked_report report_findings, report_ranks, report_imbalance, report_samples, report_data,
    report_branches;
report_with_argument report_fsingle, report_csingle, report_source, report_disasm;

extern const struct gatherer samples_gatherer, data_gatherer, branches_gatherer;

/* Not a report: it copies into each experiment whatever reports would read from outside. */
checked_report complete_archive;
bool archive_alone(const char *experiment, const GPtrArray *path_map, GError **error);

report_with_argument merge_experiments;

enum { USUAL_TEXT_LIMIT = 50 };

/* What -overview prints. The caller frees it. */
struct report_facts *overview_facts(const struct analysis *analysis);

/* The list of -functions, sorted but not limited. */
struct report_table *function_table(const struct analysis *analysis);
void print_functions(const struct analysis *analysis, struct report_table *table,
                     size_t text_limit);

/* Every function's rows of callers and callees, in no order. A row's cells are the numbers of the
 * function and of its neighbour. */
struct report_table *call_table(const struct analysis *analysis);

/* Adds a frame to "root;...;leaf". */
void append_folded_frame(GString *stack, const struct function *function);

static inline struct cell object_cell(const struct load_object *object)
{
    return text_cell(object ? object->name : NULL);
}

static inline struct cell file_cell(struct source_place place)
{
    return text_cell(place.file ? place.file->name : NULL);
}

static inline struct cell path_cell(struct source_place place)
{
    return text_cell(place.file ? place.file->path : NULL);
}

static inline struct cell line_cell(struct source_place place)
{
    return place.line ? number_cell(place.line) : (struct cell){0};
}

/* A row for one group of what measure_groups and repeats_variances give. `variances` may be NULL.
 */
static inline struct row measured_row(const uint64_t *values, const double *variances, size_t width,
                                      size_t group)
{
    return (struct row){.values = {measured(values, width, group, EXCLUSIVE),
                                   measured(values, width, group, INCLUSIVE)},
                        .run_variances = variances ? variances + 2 * group : NULL};
}

/* The same for the group that `function` stands for. <Total> shows its inclusive values as both. */
static inline struct row function_row(const struct function *function, const uint64_t *values,
                                      const double *variances, size_t width, size_t group)
{
    struct row row = measured_row(values, variances, width, group);
    row.label = function->label;
    row.subject = function;
    if (function->number == SITE_TOTAL)
        row.values[EXCLUSIVE] = row.values[INCLUSIVE];
    return row;
}
