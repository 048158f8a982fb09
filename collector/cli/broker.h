/* Answers the requests of a run's processes: lends files to those that have lost access to the
 * experiment, takes hold of files that only they can reach, and has programs sampled from outside.
 */
#pragma once

#include "collector/record/archivist.h"
#include "collector/record/run.h"

struct broker;

/* Requests queue from now on. NULL if there is no socket to be had; the run then goes without. The
 * run must outlive it. */
struct broker *broker_open(const struct live_run *served);

/* Answers in a thread of its own. `archivist` may be NULL. Accepts a NULL broker. */
void broker_start(struct broker *broker, struct archivist *archivist);

/* Completes the streams of what was sampled from outside, too. Returns whether processes of the run
 * live on; a forked helper may then lend them files until they end, so no other thread may be
 * running. Accepts NULL. */
bool broker_close(struct broker *broker);
