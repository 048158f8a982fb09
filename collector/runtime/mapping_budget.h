/* The kernel limits a process's mappings, and each thread's stack takes two. So that the program
 * can have its threads, our rings take no more than an eighth. */
#pragma once

#include <stdbool.h>

/* False if the budget is spent. Call mapping_budget_return later whatever the result. */
bool mapping_budget_take(void);
void mapping_budget_return(void);
