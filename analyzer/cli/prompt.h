/* The interactive prompt, with line editing, history, and completion of commands and their
 * arguments. */
#pragma once

#include "analyzer/cli/session.h"

/* Until the user quits. A command's failure is shown, and ends nothing. */
bool prompt_run(struct session *session, GError **error);
