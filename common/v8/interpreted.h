/* Reads the frames of V8's interpreter, in this process or another. Safe in a signal handler. */
#pragma once

#include "common/format/v8_format.h"
#include "common/unwind/target.h"

/* From a frame pointer. V8 exports each under the name below. */
struct v8_slots {
    int32_t context, bytecode, offset;
};

#define V8_CONTEXT_SLOT "v8dbg_off_fp_context"
#define V8_BYTECODE_SLOT "v8dbg_off_fp_bytecode_array"
#define V8_OFFSET_SLOT "v8dbg_off_fp_bytecode_offset"

/* 0 if it cannot be read. */
static inline uint64_t v8_slot_at(struct walk_target *target, uint64_t base, int32_t offset)
{
    uint64_t word = 0;
    return target_read_word(target, base + (uint64_t)(int64_t)offset, &word) ? word : 0;
}

/* The frame's bytecode array, if it looks interpreted; else 0. */
static inline uint64_t v8_bytecode_array(struct walk_target *target, const struct v8_slots *slots,
                                         uint64_t sp, uint64_t fp)
{
    if (sp > fp + (uint64_t)(int64_t)slots->offset)
        return 0;
    const uint64_t array = v8_slot_at(target, fp, slots->bytecode);
    return v8_slot_at(target, fp, slots->context) % 2 && array % sizeof array == 1 &&
                   array == v8_word_address(array) &&
                   !(uint32_t)v8_slot_at(target, fp, slots->offset)
               ? array
               : 0;
}

/* The address of its current bytecode, likewise. */
static inline uint64_t v8_current_bytecode(struct walk_target *target, const struct v8_slots *slots,
                                           uint64_t sp, uint64_t fp)
{
    const uint64_t array = v8_bytecode_array(target, slots, sp, fp);
    return array ? array + (v8_slot_at(target, fp, slots->offset) >> 32) : 0;
}

/* For the frame of that index, from the innermost, in a stack of `depth` frames. */
static inline uint64_t v8_word(uint32_t index, uint32_t depth, uint64_t bytecode)
{
    return (uint64_t)(depth - 1 - index) << V8_FRAME_SHIFT | v8_word_address(bytecode);
}
