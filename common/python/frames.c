#include "common/python/frames.h"

enum { TAG_MASK = 3, CODE_UNIT = 2, FIRST_COPY = 8 };

bool frame_read(const struct layout *layout, struct reader *reader, uint64_t address,
                struct python_frame *frame)
{
    const bool is_object = layout->frame.position_unit;
    const uint8_t *bytes =
        address % sizeof(uint64_t)
            ? NULL
            : reader_view(reader, address,
                          is_object ? layout->frame.state + 1U : layout->frame.size);
    if (!bytes)
        return false;
    const uint8_t owner = is_object ? OWNED_BY_THREAD : bytes[layout->frame.owner];
    const bool is_dummy = owner >= OWNED_BY_EVALUATOR;
    *frame = (struct python_frame){
        .address = address,
        .previous = word_in(bytes, layout->frame.previous),
        .code = word_in(bytes, layout->frame.code) & ~(uint64_t)TAG_MASK,
        .position = is_object ? (uint64_t)((int64_t)int_in(bytes, layout->frame.position) *
                                           layout->frame.position_unit)
                              : word_in(bytes, layout->frame.position),
        .bytecode_copy =
            layout->frame.bytecode_copy ? (uint32_t)int_in(bytes, layout->frame.bytecode_copy) : 0,
        .is_dummy = is_dummy,
        .is_entry = is_dummy || (layout->frame.is_entry && bytes[layout->frame.is_entry] == 1),
        .is_running = is_object && bytes[layout->frame.state] == layout->frame.running,
        .is_in_chunk = !is_object && owner == OWNED_BY_THREAD};
    return owner <= LAST_OWNER && (is_dummy || frame->code);
}

/* Another thread may replace the array of copies with a longer one, and free it soon after. */
static uint64_t copy_of_bytecode(struct reader *reader, uint64_t copies, uint32_t index)
{
    return reader_copy_word(reader, copies + FIRST_COPY + index * sizeof(uint64_t));
}

bool frame_read_code(const struct interpreter *python, struct reader *reader,
                     const struct python_frame *frame, struct python_code *code)
{
    const struct layout *layout = &python->layout;
    const bool has_bytecode = layout->code.bytecode;
    const uint8_t *bytes =
        reader_view(reader, frame->code,
                    has_bytecode ? layout->code.bytecode : layout->code.lines + sizeof(uint64_t));
    if (!bytes || word_in(bytes, layout->object.type) != python->code_type)
        return false;
    *code = (struct python_code){.name = word_in(bytes, layout->code.name),
                                 .file = word_in(bytes, layout->code.file),
                                 .lines = word_in(bytes, layout->code.lines),
                                 .offset = frame->position,
                                 .first_line = (uint32_t)int_in(bytes, layout->code.first_line),
                                 .has_begun = (int64_t)frame->position >= 0};
    if (!has_bytecode)
        return true;
    const uint64_t slots = (uint64_t)int_in(bytes, layout->code.local_count) +
                           (uint64_t)int_in(bytes, layout->code.stack_size),
                   size = CODE_UNIT * word_in(bytes, layout->object.size),
                   prologue = CODE_UNIT * (uint64_t)int_in(bytes, layout->code.first_traceable);
    code->frame_size = layout->frame.size + slots * sizeof(uint64_t);
    code->offset -= frame->bytecode_copy
                        ? copy_of_bytecode(reader, word_in(bytes, layout->code.bytecode_copies),
                                           frame->bytecode_copy)
                        : frame->code + layout->code.bytecode;
    code->has_begun = code->offset >= prologue && code->offset < size;
    return true;
}
