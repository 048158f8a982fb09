/* Notes how a thread's registers move between samples at one instruction. A hot load looks the same
 * whether it ranges over a gigabyte or over the first cache, and only this tells them apart. No
 * register's value is recorded. Safe in a signal handler. */
#pragma once

#include "common/format/sample.h"

#include <ucontext.h>

enum { LEAP_FILTER_BITS = 1 << 14 };

struct leap_watch {
    uint64_t pc, registers[LEAP_REGISTERS];
    uint32_t repeats;
    /* A Bloom filter of the values that registers have lately leapt to, and their number. */
    uint32_t landings;
    uint64_t filter[LEAP_FILTER_BITS / 64];
};

/* Gives some of the samples that repeat the last one's PC their `leaps`. Only on x86-64. */
void leaps_note(struct leap_watch *watch, const ucontext_t *context, struct sample *sample);
