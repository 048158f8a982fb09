#include "analyzer/analysis/command.h"

int choose(const char *command, const char *word, const char *const choices[], GError **error)
{
    for (int i = 0; choices[i]; i++)
        if (g_ascii_strcasecmp(word, choices[i]) == 0)
            return i;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    fail(error, FAILURE_USAGE, "-%s takes one of %s, not '%s'", command, list, word);
    return -1;
}
