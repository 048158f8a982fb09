#include "analyzer/reports/findings.h"

#include "analyzer/reports/reports.h"

char *finding_text(const struct finding *finding)
{
    return g_strconcat(finding->fact, "; ", finding->advice, NULL);
}

static void print_for_people(const struct analysis *analysis, const GArray *findings, guint shown)
{
    g_autoptr(report_facts) facts = facts_new("findings");
    for (guint i = 0; i < shown; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        g_autofree char *where = finding->frame ? spot_description(finding->frame) : NULL;
        g_autofree char *caller = finding->caller ? spot_description(finding->caller) : NULL;
        facts_say(facts, "Finding", "%s%s%s", finding->kind, where ? " in " : "",
                  where ? where : "");
        if (caller)
            facts_say(facts, "", "called from %s", caller);
        facts_say(facts, "", "%s;", finding->fact);
        facts_say(facts, "", "%s", finding->advice);
        if (finding->next)
            facts_say(facts, "   Next", "%s", finding->next);
    }
    if (shown < findings->len)
        facts_say(facts, "", "... and %u more; -findings -limit 0 shows all",
                  findings->len - shown);
    if (!findings->len)
        facts_say(facts, "Findings", "none of the common causes stands out in the samples");
    analysis_print_facts(analysis, facts);
}

static void print_for_programs(const struct analysis *analysis, const GArray *findings, guint shown)
{
    static const char *const fields[] = {"kind",    "function", "file", "line",   "path",
                                         "percent", "text",     "next", "caller", NULL};
    g_autoptr(report_table) table = table_new("findings", NULL, fields, 0);
    for (guint i = 0; i < shown; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        const struct frame *frame = finding->frame;
        const struct source_place place = frame ? frame->place : (struct source_place){0};
        table_add(
            table,
            (struct row){
                .cells = (struct cell[]){
                    text_cell(finding->kind), text_cell(frame ? frame->function->name : NULL),
                    file_cell(place), line_cell(place), path_cell(place),
                    real_cell(finding->percent),
                    text_cell(table_keep(table, finding_text(finding))), text_cell(finding->next),
                    text_cell(finding->caller ? table_keep(table, spot_description(finding->caller))
                                              : NULL)}});
    }
    analysis_print_table(analysis, table);
}

void print_findings(const struct analysis *analysis, const GArray *findings, size_t text_limit)
{
    const guint shown = up_to_limit(findings->len, analysis_limit(analysis, text_limit));
    (analysis_prints_text(analysis) ? print_for_people : print_for_programs)(analysis, findings,
                                                                             shown);
}

bool report_findings(const struct analysis *analysis, GError **error)
{
    if (analysis->catalog->sides.count > 1)
        return fail(
            error, FAILURE_USAGE,
            "-findings does not compare experiments; give it one at a time, or compare with "
            "-hotspots");
    g_autoptr(GArray) findings = findings_of(analysis);
    print_findings(analysis, findings, 0);
    return true;
}
