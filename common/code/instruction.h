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
    uint8_t alignment;
};

extern const struct architecture architecture_x86_64, architecture_aarch64;
