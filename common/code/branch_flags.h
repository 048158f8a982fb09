/* Names a branch as perf script does. A branch has one type and any number of events, which
 * together are a set of perf's flags: BRANCH_JCC | BRANCH_EVENT_MISS prints as "jcc/miss/".
 * Nothing here allocates, and any thread may call it. */
#pragma once

#include "common/code/instruction.h"

/* Bit i has letter i of "bcrosyiABExghDtmn". */
enum branch_flag {
    BRANCH_IS_BRANCH = 1 << 0,
    BRANCH_IS_CALL = 1 << 1,
    BRANCH_IS_RETURN = 1 << 2,
    BRANCH_IS_CONDITIONAL = 1 << 3,
    BRANCH_IS_SYSTEM = 1 << 4,
    BRANCH_IS_ASYNC = 1 << 5,
    BRANCH_IS_INTERRUPT = 1 << 6,
    BRANCH_IS_ABORT = 1 << 7,
    BRANCH_IS_TRACE_START = 1 << 8,
    BRANCH_IS_TRACE_END = 1 << 9,
    BRANCH_STATE_IN_TRANSACTION = 1 << 10,
    BRANCH_IS_VM_ENTRY = 1 << 11,
    BRANCH_IS_VM_EXIT = 1 << 12,
    BRANCH_STATE_INTERRUPTS_OFF = 1 << 13,
    BRANCH_STATE_INTERRUPTS_TOGGLED = 1 << 14,
    BRANCH_EVENT_MISS = 1 << 15,
    BRANCH_EVENT_NOT_TAKEN = 1 << 16,

    BRANCH_EVENTS = BRANCH_EVENT_MISS | BRANCH_EVENT_NOT_TAKEN,
    BRANCH_STATES =
        BRANCH_STATE_IN_TRANSACTION | BRANCH_STATE_INTERRUPTS_OFF | BRANCH_STATE_INTERRUPTS_TOGGLED,

    /* The types that have names. No flags at all print as "unknown". */
    BRANCH_JMP = BRANCH_IS_BRANCH,
    BRANCH_JCC = BRANCH_IS_BRANCH | BRANCH_IS_CONDITIONAL,
    BRANCH_CALL = BRANCH_IS_BRANCH | BRANCH_IS_CALL,
    BRANCH_RETURN = BRANCH_IS_BRANCH | BRANCH_IS_RETURN,
    BRANCH_INT = BRANCH_CALL | BRANCH_IS_INTERRUPT,
    BRANCH_IRET = BRANCH_RETURN | BRANCH_IS_INTERRUPT,
    BRANCH_SYSCALL = BRANCH_CALL | BRANCH_IS_SYSTEM,
    BRANCH_SYSRET = BRANCH_RETURN | BRANCH_IS_SYSTEM,
    BRANCH_ASYNC = BRANCH_IS_BRANCH | BRANCH_IS_ASYNC,
    BRANCH_HW_INT = BRANCH_INT | BRANCH_IS_ASYNC,
    BRANCH_TX_ABORT = BRANCH_IS_BRANCH | BRANCH_IS_ABORT,
    BRANCH_TRACE_START = BRANCH_IS_BRANCH | BRANCH_IS_TRACE_START,
    BRANCH_TRACE_END = BRANCH_IS_BRANCH | BRANCH_IS_TRACE_END,
    BRANCH_VM_ENTRY = BRANCH_CALL | BRANCH_IS_VM_ENTRY,
    BRANCH_VM_EXIT = BRANCH_CALL | BRANCH_IS_VM_EXIT,
};

struct branch_text {
    char text[40];
};

/* "jmp", "jcc/miss,not_taken/", "call (x)". Flags whose type has no name print as letters. */
struct branch_text branch_flags_text(uint32_t flags);

static inline uint32_t branch_type_in(uint32_t flags)
{
    return flags & ~(uint32_t)(BRANCH_EVENTS | BRANCH_STATES);
}

/* What a branch record's `enum branch_fact` says, which may leave the type unknown. */
uint32_t branch_flags_recorded(uint64_t facts);

/* The type of the instruction at `address`; 0 if it is no branch, or cannot be decoded. */
uint32_t branch_type_decoded(const struct architecture *architecture, const struct span *code,
                             uint64_t address);
