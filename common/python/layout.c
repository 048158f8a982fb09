#include "common/python/layout.h"

enum { FREE_THREADED_HEADER = 16 }; /* what such a build adds to each object */

/* Each version is given as its differences from the one before. */

static const struct layout python_3_9 = {
    .pairing = PAIR_BY_COUNT,
    .line_format = LINES_AT_STARTS,
    .runtime = {.finalizing = 16, .interpreters = 32, .gil = 352},
    .interpreter = {.threads = 8},
    .thread = {.id = 176, .top = 24},
    .frame = {.previous = 24,
              .code = 32,
              .position = 104,
              .state = 116,
              .running = 1,
              .position_unit = 1},
    .code = {.name = 112, .file = 104, .first_line = 40, .lines = 120},
    .object = {.type = 8, .size = 16, .bytes = 32, .type_name = 24, .type_size = 32},
    .text = {.length = 16, .state = 32, .ascii = 48, .other = 72, .kind_shift = 2},
    .gil = {.holder = 8, .is_locked = 16, .condition = 32}};

static void to_3_10(struct layout *layout)
{
    layout->line_format = LINES_IN_RANGES;
    layout->frame.position = 96;
    layout->frame.position_unit = 2;
    layout->frame.state = 108;
    layout->frame.running = 0;
}

static void to_3_11(struct layout *layout)
{
    layout->pairing = PAIR_BY_CFRAME;
    layout->line_format = LINES_WITH_COLUMNS;
    layout->runtime =
        (__typeof__(layout->runtime)){.finalizing = 24, .interpreters = 40, .gil = 360};
    layout->interpreter.threads = 16;
    layout->thread = (__typeof__(layout->thread)){.id = 152, .top = 56, .chunk = 296};
    layout->cframe = (__typeof__(layout->cframe)){.frame = 8, .previous = 16};
    layout->frame = (__typeof__(layout->frame)){
        .previous = 48, .code = 32, .position = 56, .owner = 69, .is_entry = 68, .size = 72};
    layout->code = (__typeof__(layout->code)){.name = 128,
                                              .file = 112,
                                              .first_line = 72,
                                              .lines = 136,
                                              .bytecode = 184,
                                              .local_count = 76,
                                              .stack_size = 68,
                                              .first_traceable = 168};
}

static void to_3_12(struct layout *layout)
{
    layout->runtime.gil = 0;
    layout->interpreter = (__typeof__(layout->interpreter)){.threads = 72, .gil_pointer = 384};
    layout->thread = (__typeof__(layout->thread)){.id = 136, .top = 56, .chunk = 232};
    layout->cframe = (__typeof__(layout->cframe)){.frame = 0, .previous = 8};
    layout->frame = (__typeof__(layout->frame)){
        .previous = 8, .code = 0, .position = 56, .owner = 70, .size = 72};
    layout->code.first_line = 68;
    layout->code.bytecode = 192;
    layout->code.local_count = 72;
    layout->code.stack_size = 64;
    layout->code.first_traceable = 176;
    layout->text.ascii = 40;
    layout->text.other = 56;
}

static void to_3_13(struct layout *layout)
{
    layout->pairing = PAIR_BY_ENTRY_FRAME;
    layout->interpreter.gil_pointer = 16;
    layout->thread.id = 152;
    layout->thread.top = 72;
    layout->code.bytecode = 200;
    layout->code.first_traceable = 184;
}

static void to_3_14(struct layout *layout)
{
    layout->frame.owner = 74;
    layout->frame.size = 80;
    layout->code.bytecode = 208;
    layout->code.first_traceable = 192;
}

static void to_3_15(struct layout *layout)
{
    layout->thread =
        (__typeof__(layout->thread)){.id = 176, .top = 72, .chunk = 256, .base_frame = 80};
}

static void without_gil(struct layout *layout)
{
    uint16_t *const in_objects[] = {
        &layout->code.name,        &layout->code.file,     &layout->code.first_line,
        &layout->code.lines,       &layout->code.bytecode, &layout->code.local_count,
        &layout->code.stack_size,  &layout->object.type,   &layout->code.first_traceable,
        &layout->object.size,      &layout->object.bytes,  &layout->object.type_name,
        &layout->object.type_size, &layout->text.length,   &layout->text.state,
        &layout->text.ascii,       &layout->text.other};
    for (size_t i = 0; i < COUNT_OF(in_objects); i++)
        *in_objects[i] += FREE_THREADED_HEADER;
    layout->gil = (__typeof__(layout->gil)){.holder = 16, .is_locked = 24, .condition = 40};
    if (layout->minor < 14)
        return;
    layout->code.bytecode_copies = 224;
    layout->code.bytecode = 232;
    layout->frame.bytecode_copy = 72;
    layout->frame.owner = 78;
    layout->text.kind_shift = 8;
}

bool layout_of(uint32_t minor, bool is_free_threaded, struct layout *layout)
{
    enum { OLDEST = 9 };
    static void (*const changes[])(struct layout *) = {to_3_10, to_3_11, to_3_12,
                                                       to_3_13, to_3_14, to_3_15};
    if (minor < OLDEST || minor > OLDEST + COUNT_OF(changes))
        return false;
    *layout = python_3_9;
    layout->minor = (uint8_t)minor;
    for (uint32_t i = 0; i < minor - OLDEST; i++)
        changes[i](layout);
    if (is_free_threaded)
        without_gil(layout);
    return true;
}
