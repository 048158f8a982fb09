#include "common/code/branch_flags.h"

#include "common/format/format.h"

#include <glib.h>
#include <linux/perf_event.h>

static const char letters[] = "bcrosyiABExghDtmn";

static const char *type_name(uint32_t type)
{
    static const struct {
        uint32_t type;
        const char *name;
    } names[] = {
        {0, "unknown"},
        {BRANCH_JMP, "jmp"},
        {BRANCH_JCC, "jcc"},
        {BRANCH_CALL, "call"},
        {BRANCH_RETURN, "return"},
        {BRANCH_INT, "int"},
        {BRANCH_IRET, "iret"},
        {BRANCH_SYSCALL, "syscall"},
        {BRANCH_SYSRET, "sysret"},
        {BRANCH_ASYNC, "async"},
        {BRANCH_HW_INT, "hw int"},
        {BRANCH_TX_ABORT, "tx abrt"},
        {BRANCH_TRACE_START, "tr strt"},
        {BRANCH_TRACE_END, "tr end"},
        {BRANCH_VM_ENTRY, "vmentry"},
        {BRANCH_VM_EXIT, "vmexit"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].type == type)
            return names[i].name;
    return NULL;
}

static void append(struct branch_text *out, const char *text)
{
    g_strlcat(out->text, text, sizeof out->text);
}

static void append_letters(struct branch_text *out, uint32_t flags)
{
    for (size_t bit = 0; flags; bit++, flags >>= 1)
        if (flags & 1)
            append(out, bit < sizeof letters - 1 ? (const char[]){letters[bit], 0} : "?");
}

/* A trace may start or end at a branch of any type. */
static bool append_type(struct branch_text *out, uint32_t type)
{
    const char *name = type_name(type);
    if (!name) {
        const uint32_t edge =
            type & BRANCH_IS_TRACE_START ? BRANCH_IS_TRACE_START : BRANCH_IS_TRACE_END;
        name = type_name(type & ~edge);
        if (!name || !(type & BRANCH_IS_BRANCH) || type & ~edge & BRANCH_IS_TRACE_END)
            return false;
        append(out, edge == BRANCH_IS_TRACE_START ? "tr strt " : "tr end  ");
    }
    append(out, name);
    return true;
}

struct branch_text branch_flags_text(uint32_t flags)
{
    struct branch_text out = {""};
    if (!append_type(&out, branch_type_in(flags))) {
        append_letters(&out, flags);
        return out;
    }
    if (flags & BRANCH_EVENT_MISS)
        append(&out, "/miss");
    if (flags & BRANCH_EVENT_NOT_TAKEN)
        append(&out, flags & BRANCH_EVENT_MISS ? ",not_taken" : "/not_taken");
    if (flags & BRANCH_EVENTS)
        append(&out, "/");
    if (flags & BRANCH_STATES) {
        append(&out, " (");
        append_letters(&out, flags & BRANCH_STATES);
        append(&out, ")");
    }
    return out;
}

/* The kernel's numbers, which older headers lack. */
enum { KERNEL_ERET = 11, KERNEL_IRQ, KERNEL_SERROR, KERNEL_FAULTS = 16 };

uint32_t branch_flags_recorded(uint64_t facts)
{
    static const uint32_t types[1 << (BRANCH_CYCLES_SHIFT - BRANCH_TYPE_SHIFT)] = {
        [PERF_BR_COND] = BRANCH_JCC,
        [PERF_BR_UNCOND] = BRANCH_JMP,
        [PERF_BR_IND] = BRANCH_JMP,
        [PERF_BR_CALL] = BRANCH_CALL,
        [PERF_BR_IND_CALL] = BRANCH_CALL,
        [PERF_BR_RET] = BRANCH_RETURN,
        [PERF_BR_SYSCALL] = BRANCH_SYSCALL,
        [PERF_BR_SYSRET] = BRANCH_SYSRET,
        [PERF_BR_COND_CALL] = BRANCH_CALL | BRANCH_IS_CONDITIONAL,
        [PERF_BR_COND_RET] = BRANCH_RETURN | BRANCH_IS_CONDITIONAL,
        [KERNEL_ERET] = BRANCH_IRET,
        [KERNEL_IRQ] = BRANCH_HW_INT,
        [KERNEL_SERROR] = BRANCH_HW_INT,
        /* Alignment, data and instruction faults: perf's trace decoders call these interrupts. */
        [KERNEL_FAULTS] = BRANCH_HW_INT,
        [KERNEL_FAULTS + 1] = BRANCH_HW_INT,
        [KERNEL_FAULTS + 2] = BRANCH_HW_INT,
    };
    const uint32_t type = facts & BRANCH_ABORTED
                              ? BRANCH_TX_ABORT
                              : types[(facts >> BRANCH_TYPE_SHIFT) % COUNT_OF(types)];
    return type | (facts & BRANCH_MISPREDICTED ? BRANCH_EVENT_MISS : 0) |
           (facts & BRANCH_NOT_TAKEN ? BRANCH_EVENT_NOT_TAKEN : 0) |
           (facts & BRANCH_IN_TRANSACTION ? BRANCH_STATE_IN_TRANSACTION : 0);
}
