/* Advice on code without symbols. */
#pragma once

#include "analyzer/analysis/printing.h"

/* Says which package or file would name each stripped object that has a notable share of
 * `functions`, a whole function table, and which switch would name generated code. The facts are
 * only for people, and may have no lines. */
struct report_facts *unnamed_code_advice(const struct analysis *analysis,
                                         const struct report_table *functions);
