/* Chooses how a hardware event is sampled on each type of core, and proves that it is. */
#pragma once

#include "collector/plan/draft.h"
#include "collector/plan/events.h"

/* Returns why the event cannot be sampled, or NULL. Adds to `shortfalls` where the user gets less
 * than was asked. The caller frees all these texts. */
char *hardware_draft(const struct machine *machine, const struct event_encoding *counted,
                     const struct event_request *request, struct draft *draft,
                     GPtrArray *shortfalls);
