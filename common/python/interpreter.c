#include "common/python/interpreter.h"

#include "common/base/elf_headers.h"

enum {
    RELEASE_CANDIDATE = 0xc, /* the layout is settled from that level on */
    FIRST_WITH_OFFSETS = 13,
};

/* What _PyRuntime starts with from 3.13 on, as far as all versions agree. */
struct debug_offsets {
    char cookie[8];
    uint64_t version, is_free_threaded;
    uint64_t runtime_size, finalizing, interpreters;
    uint64_t interpreter_size, id, next, threads;
};

/* 0 if it is none that has been released. The oldest two say theirs only through sprintf. */
static uint32_t minor_version(const struct python_exports *exports, struct reader *reader)
{
    const uint64_t address = exports->find(exports, "Py_Version").address;
    if (!address)
        return exports->find(exports, "Py_NewRef").address       ? 10
               : exports->find(exports, "PyCMethod_New").address ? 9
                                                                 : 0;
    const uint64_t version = reader_copy_word(reader, address);
    return version >> 24 == 3 && (version >> 4 & 15) >= RELEASE_CANDIDATE ? version >> 16 & 255 : 0;
}

/* Some builds for debugging have longer objects, and fail this too. */
bool interpreter_is_there(const struct interpreter *python, struct reader *reader)
{
    static const char wanted[] = "code";
    const struct layout *layout = &python->layout;
    const uint64_t type = python->code_type;
    char name[sizeof wanted];
    return reader->read(reader, reader_copy_word(reader, type + layout->object.type_name), name,
                        sizeof name) &&
           __builtin_memcmp(name, wanted, sizeof name) == 0 &&
           (!layout->code.bytecode ||
            reader_copy_word(reader, type + layout->object.type_size) == layout->code.bytecode);
}

bool interpreter_identify(const struct python_exports *exports, struct reader *reader,
                          struct interpreter *python)
{
    *python = (struct interpreter){.runtime = exports->find(exports, "_PyRuntime").address,
                                   .code_type = exports->find(exports, "PyCode_Type").address,
                                   .evaluator = exports->find(exports, EVALUATOR_NAME)};
    const uint32_t minor = minor_version(exports, reader);
    struct layout *layout = &python->layout;
    struct debug_offsets offsets;
    if (!python->evaluator.address ||
        !reader->read(reader, python->runtime, &offsets, sizeof offsets) ||
        !layout_of(minor, minor >= FIRST_WITH_OFFSETS && offsets.is_free_threaded, layout))
        return false;
    if (minor >= FIRST_WITH_OFFSETS) {
        layout->runtime.interpreters = (uint16_t)offsets.interpreters;
        layout->runtime.finalizing = (uint16_t)offsets.finalizing;
        layout->interpreter.next = (uint16_t)offsets.next;
        layout->interpreter.threads = (uint16_t)offsets.threads;
    }
    return interpreter_is_there(python, reader);
}

/* Only the evaluator branches into its cold part, which has an entry of its own in the unwind
 * tables. Bytes that merely look like branches do not agree on a target, so a vote finds it. */
static struct span cold_part_of(const struct code_object *object, struct span evaluator)
{
    enum { BRANCH_SIZE = 6, FEWEST_VOTES = 8 };
    struct span leader = {0};
    uint32_t votes = 0;
    for (uint64_t i = 0; NATIVE_MACHINE == EM_X86_64 && i + BRANCH_SIZE <= evaluator.size; i++) {
        if (evaluator.bytes[i] != 0x0f || evaluator.bytes[i + 1] >> 4 != 8)
            continue;
        struct cursor distance = cursor_over(evaluator.bytes + i + 2, sizeof(int32_t));
        const uint64_t target = evaluator.address + i + BRANCH_SIZE +
                                (uint64_t)sign_extend(cursor_fixed(&distance, sizeof(int32_t)), 32);
        struct frame_description part;
        if (span_contains(&leader, target))
            votes++;
        else if (!span_contains(&evaluator, target) &&
                 eh_frame_find(&object->index, &object->frames, target, &part) &&
                 (!votes || !--votes))
            leader = (struct span){NULL, part.start, part.end - part.start};
    }
    return votes >= FEWEST_VOTES ? leader : (struct span){0};
}

void interpreter_place(struct interpreter *python, const struct code_object *object)
{
    python->file = (struct span){NULL, object->start, object->end - object->start};
    python->can_vanish = object->can_vanish;
    struct span code = python->evaluator;
    const struct span *text = code_object_text(object, code.address);
    if (!text || code.size > text->size - (code.address - text->address))
        return;
    code.bytes = text->bytes + (code.address - text->address);
    python->cold_part = cold_part_of(object, code);
}
