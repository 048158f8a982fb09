/* Prints the findings. */
#pragma once

#include "analyzer/analysis/printing.h"
#include "analyzer/findings/findings.h"

/* Its fact and its advice, as one sentence. The caller frees it. */
char *finding_text(const struct finding *finding);

/* `findings` is as from findings_of. */
void print_findings(const struct analysis *analysis, const GArray *findings, size_t text_limit);
