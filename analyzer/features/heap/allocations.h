/* The heap by call stack. */
#pragma once

#include "analyzer/reports/reports.h"

checked_report report_allocs, report_leaks;

bool is_of_java_heap(const struct metric *metric);

/* For the first screen, in text: the stacks that allocated most. Nothing without -H. */
void print_top_allocations(const struct analysis *analysis);

/* For the overview: whether the heap's figures are exact. Nothing without -H. */
void describe_heap(const struct analysis *analysis, struct report_facts *facts);
