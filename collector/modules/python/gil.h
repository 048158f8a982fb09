/* Tells when the global interpreter lock is contended. */
#pragma once

#include "common/python/thread_state.h"

/* Whether that state holds the global interpreter lock while another thread waits for it. */
bool gil_is_awaited_from(const struct interpreter *python, struct reader *reader,
                         const struct thread_state *state);
