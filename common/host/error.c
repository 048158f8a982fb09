#include "common/host/error.h"

#include "common/host/text.h"

#include <stdio.h>

bool fail(GError **error, enum failure kind, const char *format, ...)
{
    g_autofree char *message = FORMATTED(format);
    g_set_error_literal(error, g_quark_from_static_string("stacktally"), (int)kind, message);
    return false;
}

void say(const char *format, ...)
{
    g_autofree char *message = FORMATTED(format);
    g_autofree char *safe = text_printable(message);
    fprintf(stderr, "%s: %s\n", g_get_prgname(), safe);
}
