/* How to get from one frame to its caller, small enough to cache. Safe in a signal handler. */
#pragma once

#include "common/unwind/registers.h"

enum location_mode {
    LOCATION_UNKNOWN,
    LOCATION_VALUE,  /* base + offset */
    LOCATION_MEMORY, /* the word at base + offset */
};

/* As a base: the canonical frame address, which is the caller's stack pointer. */
enum { BASE_CFA = 32 };

enum { LOCATION_OFFSET_BITS = 24 };

struct location {
    int32_t offset : LOCATION_OFFSET_BITS;
    uint32_t base : 6; /* a register or BASE_CFA */
    uint32_t mode : 2;
};

enum rule_kind {
    RULE_NONE,      /* nothing is known about this code */
    RULE_TABLE,     /* the locations, from unwind tables */
    RULE_PLAIN,     /* the same, in the form that nearly all frames have; only the walker uses it */
    RULE_ANALYSED,  /* the locations, from reading the instructions */
    RULE_OUTERMOST, /* there is no caller */
    RULE_SIGNAL,    /* the caller was interrupted, and its registers are in a signal frame */
    RULE_COMPLEX,   /* the tables hold something that does not fit here */
    RULE_FORGED,    /* as RULE_TABLE, for a return address that follows no call */
    RULE_LANDING,   /* as RULE_TABLE, but see landing.h */
    RULE_SWITCH,    /* the caller may be on another stack: the walk stops, as truncated */
    RULE_GENERATED, /* a virtual machine's code in a file: its stepper is asked, as for its other
                       code */
};

struct rule {
    struct location cfa, return_address, fp, base;
    int32_t cfa_addend; /* added to `cfa` after its load */
    uint32_t kind;
};
_Static_assert(sizeof(struct rule) == 24, "the cache compares three words, so none is padding");

/* An unknown location if the offset is too large to store. */
static inline struct location location_at(enum location_mode mode, uint32_t base, int64_t offset)
{
    struct location location = {.base = base & 63, .mode = mode & 3};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion" /* the next line checks for truncation */
    location.offset = (int32_t)offset;
#pragma GCC diagnostic pop
    return location.offset == offset ? location : (struct location){0};
}

static inline struct location location_unchanged(uint32_t number)
{
    return location_at(LOCATION_VALUE, number, 0);
}
