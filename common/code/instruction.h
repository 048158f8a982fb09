/* Decodes machine code of either architecture, whichever one this program runs on. */
#pragma once

#include "common/base/bytes.h"

enum control {
    CONTROL_NEXT,
    CONTROL_BRANCH, /* conditional */
    CONTROL_JUMP,
    CONTROL_COMPUTED_JUMP, /* may land in its own function */
    CONTROL_CALL,
    CONTROL_LEAVE, /* a return, or a tail call through a global offset table */
};

struct instruction {
    uint64_t address;
    uint64_t target;    /* of a direct branch, jump or call; else 0 */
    uint64_t reference; /* a fixed address that an operand names; else 0 */
    uint8_t length;
    uint8_t control;
    bool loads, stores; /* data, apart from a call's or a return's own use of the stack */
    bool is_repeated;
};

/* What an instruction does with the general registers. Each mask has a bit for each of them, by the
 * number that instructions encode. On aarch64 `reads` and `writes` may hold too many, `address` is
 * empty, and there are no steps. */
struct register_use {
    uint32_t reads, writes;
    uint32_t address;     /* those that the address of its access to memory is made from */
    int64_t displacement; /* what is added to those */
    enum {
        USE_OTHER,
        USE_CONSTANT, /* sets the register that it writes to `constant` */
        USE_COPY,     /* ... to the one that it reads */
        USE_STEP,     /* adds `constant` to it */
        USE_SUM,      /* adds the other register that it reads to it */
        USE_PADDING,  /* does nothing, in several bytes */
        USE_SYSTEM_CALL,
        USE_PAUSE, /* tells the processor that this is a busy wait */
    } form;
    int64_t constant;
    bool has_other_registers; /* such as floating-point ones */
    enum {
        PACE_QUICK,
        PACE_SUMMING, /* floating-point addition, which makes a chain slow by itself */
        PACE_SLOW,    /* a division, a root, or an atomic operation */
    } pace;
    bool has_late_vectors; /* vector registers beyond the eight that pass arguments */
};

/* Entry i leads to base + (entry << shift). */
struct jump_table {
    uint64_t address, base;
    uint32_t count; /* 0 if no bound was found */
    uint8_t entry_size, shift;
    bool is_signed;
};

struct architecture {
    /* False if `code` has no valid instruction at `address`. */
    bool (*decode)(const struct span *code, uint64_t address, struct instruction *instruction);
    /* The instruction in assembly language. The caller frees it. */
    char *(*text)(const struct span *code, uint64_t address);
    /* Recognises the table behind the computed jump that ends `instructions`. */
    bool (*find_jump_table)(const struct span *code, const struct instruction *instructions,
                            size_t count, struct jump_table *table);
    struct register_use (*registers)(const struct span *code, uint64_t address);
    uint8_t alignment;
    /* Masks of registers, as in struct register_use. */
    uint32_t call_number; /* holds the number of a system call */
    uint32_t preserved;   /* by a called function, apart from the next two */
    uint32_t stack_pointer, frame_pointer;
    /* The instruction that makes a system call, as a little-endian number, and its length. */
    uint32_t system_call;
    uint8_t system_call_length;
};

extern const struct architecture architecture_x86_64, architecture_aarch64;
