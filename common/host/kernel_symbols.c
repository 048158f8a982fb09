#include "common/host/kernel_symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_LINE = 1024 };

/* Lines are "ADDRESS TYPE NAME", and then a tab and "[MODULE]" if they are a module's. */
bool kernel_symbols_next(char **list, struct kernel_symbol *symbol)
{
    for (char *line; (line = strsep(list, "\n"));) {
        char *const tab = strchr(line, '\t'), *rest;
        if (tab)
            *tab = '\0';
        const uint64_t address = strtoull(line, &rest, 16);
        if (strnlen(rest, 4) < 4)
            continue;
        *symbol = (struct kernel_symbol){address, rest + 3, tab ? tab + 1 : NULL,
                                         strchr("tTwW", rest[1])};
        return true;
    }
    return false;
}

bool kernel_symbols_have_addresses(void)
{
    FILE *file = fopen(KERNEL_SYMBOLS_PATH, "re");
    if (!file)
        return false;
    /* Variables of each processor may come first, and their offsets start at 0. */
    struct kernel_symbol first = {0};
    for (char line[LONGEST_LINE]; !first.is_function && fgets(line, sizeof line, file);)
        kernel_symbols_next(&(char *){line}, &first);
    fclose(file);
    return first.is_function && first.address;
}
