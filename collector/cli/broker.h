/* Lends a stream's descriptor to a process of the run that has dropped its privileges or changed
 * its root. The process proves that it belongs to the run with a secret from the control page. */
#pragma once

#include "collector/cli/run.h"

struct broker;

/* Requests queue from now on. NULL if there is no socket to be had; the run then goes without. */
struct broker *broker_open(const struct run *served);

/* Answers in a thread of its own. Both accept NULL. */
void broker_start(struct broker *broker);
void broker_close(struct broker *broker);
