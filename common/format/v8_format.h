/* What the runtime records about V8, node's JavaScript engine. stacktally-experiment(5) specifies
 * it. The tables are V8's own, copied as they are. */
#pragma once

#include <stdint.h>

/* In blocks of the kind BLOCK_CODE. */
enum v8_record { V8_RECORD_ENGINE = 1, V8_RECORD_SCRIPT, V8_RECORD_CODE, V8_RECORD_MOVE };

enum v8_code_kind { V8_BYTECODE, V8_MACHINE_CODE };

/* The strings of V8_RECORD_CODE, in order. Any but the first may be empty. */
enum v8_part {
    V8_PART_NAME,
    V8_PART_INSTRUCTIONS,
    V8_PART_POSITIONS, /* from offsets to places in scripts; of its bytecode, for baseline code */
    V8_PART_BYTECODE,  /* that baseline code was made from */
    V8_PART_STEPS,     /* the size of baseline code's prologue, and of its code for each bytecode */
    V8_PART_INLININGS, /* for each inlined call: its position, and the callee's script and number */
    V8_PARTS
};

/* A sample has a word for each interpreted frame: the address of its current bytecode, and above
 * that the number of machine frames outside it. Its state is 0, or a fresher guess at the
 * innermost of those addresses. */
enum { V8_FRAME_SHIFT = 48 };

static inline uint64_t v8_word_address(uint64_t word)
{
    return word & ((UINT64_C(1) << V8_FRAME_SHIFT) - 1);
}
