/* The kernel's list of its symbols, as /proc/kallsyms has it. A copy of that is untrusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KERNEL_SYMBOLS_PATH "/proc/kallsyms"

struct kernel_symbol {
    uint64_t address; /* 0 for a user who may not see it */
    const char *name;
    const char *module; /* in square brackets; NULL for the kernel itself */
    bool is_function;
};

/* Takes the next sound line of *list, which it cuts up and advances. False at the end. */
bool kernel_symbols_next(char **list, struct kernel_symbol *symbol);

/* Whether this process is shown their addresses. It reads only the start of the list. */
bool kernel_symbols_have_addresses(void);
