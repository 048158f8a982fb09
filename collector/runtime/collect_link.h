/* Asks collect for what a process cannot do for itself. */
#pragma once

#include "collector/protocol/requests.h"
#include "common/format/format.h"

/* A descriptor of the control page or of a stream, or -1. */
int collect_lend(enum request_kind kind, uint32_t number);

/* `fd` goes along, unless it is -1. Returns the answer, or why none came. */
enum obstacle collect_ask(enum request_kind kind, uint32_t number, int fd);

/* Sends REQUEST_HOLD_FILE. */
void collect_give_file(int fd);

bool collect_is_running(void);

/* Whether a new image of this process could ask. */
bool collect_is_within_reach(void);

/* Keeps a socket from now on, since one from another network namespace would not find collect. */
void collect_keep_link(void);
