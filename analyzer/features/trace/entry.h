/* What a trace is made of, from its decoder to its printers. */
#pragma once

#include "analyzer/features/trace/code.h"

enum trace_kind {
    ENTRY_BLOCK,
    ENTRY_INSTRUCTION,
    ENTRY_READ,
    ENTRY_WRITE,
    ENTRY_KERNEL_WRITE,
    ENTRY_SIGNAL,
    ENTRY_THREAD_CREATE,
    ENTRY_THREAD_EXIT,
    ENTRY_GAP,  /* something is lost here */
    ENTRY_FULL, /* recording stopped here */
    ENTRY_KINDS
};

struct trace_entry {
    enum trace_kind kind;
    bool falls_through; /* an instruction did, to the address after it */
    uint32_t thread;
    uint32_t depth;   /* of an instruction's call stack */
    uint64_t exec_id; /* the number of its block, or between blocks of the next */
    /* The instruction itself, the one that made the access, or the block's last. */
    struct trace_instruction *instruction;
    uint64_t address;    /* the first of a block or of the bytes; where a signal arrived */
    uint64_t size;       /* in bytes; a signal's number */
    const uint8_t *data; /* of a read or a write */
};

/* The entry lasts for the call, and its instruction as long as its struct trace_code. */
typedef void trace_consumer(const struct trace_entry *entry, void *context);

/* As TracerGrind has it: two digits a byte, in memory order. Returns the end. */
static inline char *put_hex_bytes(char *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return out;
}
