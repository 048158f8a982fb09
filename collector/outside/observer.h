/* Samples processes from outside: the kernel copies their registers and stacks, and a thread of
 * ours walks them at once and writes the run's streams. Nothing runs or stays in them. */
#pragma once

#include "collector/outside/family.h"
#include "collector/outside/ledger.h"
#include "collector/record/archivist.h"
#include "collector/record/run.h"

struct observer;

/* `pid` is asked->pid, which stands for all of -P; or our child, which has yet to exec; or 0 if
 * processes will be given one by one. The run must outlive the result, which is NULL on failure. */
struct observer *observer_open(const struct live_run *recorded, pid_t pid, GError **error);

/* Records from now on, as the run's control page says. `archivist` may be NULL. */
void observer_start(struct observer *observer, struct archivist *archivist);

/* The next three are for -P, after observer_start. The family may be read only after
 * observer_finish, and both it and the ledger stay the observer's. */
void observer_announce(struct observer *observer);
const struct family *observer_family(const struct observer *observer);
struct ledger *observer_ledger(const struct observer *observer);

/* For single processes of a run whose others have the runtime; each brings its descendants. One
 * other thread may call these. They return what kept the process from being sampled, if anything.
 * `process` is the number that it has in the run, or 0. */
enum obstacle observer_await_exec(struct observer *observer, pid_t pid, uint32_t process);
enum obstacle observer_take_running(struct observer *observer, pid_t pid);
void observer_forget_exec(struct observer *observer, pid_t pid);

/* Detaches, and completes the streams. `summary` has the kernel's totals for the whole run; they
 * are replaced by those of what was recorded, where that is less or is more exact. It may be NULL
 * if the `pid` was 0. */
void observer_finish(struct observer *observer, struct run_summary *summary);

/* Accepts NULL. */
void observer_free(struct observer *observer);
typedef struct observer observer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(observer, observer_free)
