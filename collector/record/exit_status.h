/* collect's own exit statuses. Each function says why on standard error, and returns one. */
#pragma once

#include <glib.h>

enum { STATUS_FAILED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

int report_error(const GError *error);

/* `error` is that of the exec, or minus that of the fork. */
int report_start_failure(const char *name, int error);
