/* Notes how far a thread's registers move between two samples at one instruction. A load that waits
 * for the one before looks the same whether its list fills a gigabyte or the first cache, and only
 * this tells them apart. No register's value is recorded. Safe in a signal handler. */
#pragma once

#include "common/format/sample.h"

#include <ucontext.h>

struct leap_watch {
    uint64_t pc, registers[LEAP_REGISTERS];
    uint32_t repeats;
};

/* Gives some of the samples that repeat the last one's PC their `leaps`. Only on x86-64. */
void leaps_note(struct leap_watch *watch, const ucontext_t *context, struct sample *sample);
