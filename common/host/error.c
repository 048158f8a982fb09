#include "common/host/error.h"

#include "common/host/text.h"

#include <stdio.h>

bool fail(GError **error, enum failure kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(g_quark_from_static_string("stacktally"), (int)kind,
                                                format, arguments));
    va_end(arguments);
    return false;
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_printable(message);
    fprintf(stderr, "%s: %s\n", g_get_prgname(), safe);
}
