/* The scheduler's account of the CPU time that running processes use from one moment to another.
 *
 * A child that ends meanwhile is found in the times of the parent that has waited for it, less what
 * it had used at the start. Nothing tells of a child that nobody in the ledger waits for, so the
 * total may fall short. It is never too large, but for rounding to a tick in each parent. */
#pragma once

#include "common/store/manifest.h"

#include <sys/types.h>

struct ledger;

/* Both arrays are of pid_t. `descendants` has those that are known, in case a listing misses one;
 * it is NULL if only the heads count. */
struct ledger *ledger_open(const GArray *heads, const GArray *descendants);

/* Accepts NULL. */
void ledger_free(struct ledger *ledger);

/* Reads the heads, whose times vanish with them. Returns whether any still runs. */
bool ledger_glance(struct ledger *ledger);

/* Reads all for the last time, and sets the summary's user and system time. */
void ledger_close(struct ledger *ledger, struct run_summary *summary);

/* Once it is closed: what one process has used itself, or 0 if it is a child that has vanished. */
uint64_t ledger_own_time(const struct ledger *ledger, pid_t pid);
