/* The heap by call stack. */
#pragma once

#include "analyzer/reports/reports.h"

command_function report_allocs, report_leaks;

/* For the first screen, in text: the stacks that allocated most. Nothing without -H. */
void print_top_allocations(struct analysis *analysis);

/* For the overview: whether the heap's figures are exact. Nothing without -H. */
void describe_heap(struct analysis *analysis, struct report_facts *facts);
