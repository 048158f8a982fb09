#include "common/hotspot/step.h"

#include "common/unwind/effect.h"

enum {
    WORD = 8,
    ALIGNMENT = 16,
    /* From an interpreted frame's frame pointer. */
    SENDER_SP_SLOT = -1 * WORD,
    METHOD_SLOT = -3 * WORD,
    LEAST_INTERPRETED_FRAME = 9 * WORD,
    MAX_FRAME_SIZE = 1 << 20,
    CHECKED_CALLERS = 4,
    SCANNED_WORDS = 48,
};

#if defined(__x86_64__)
/* Where the interpreter and the adapters hold these while they move arguments: rax, r13. */
enum { REGISTER_RETURN = 0, REGISTER_SENDER_SP = 13 };
enum { PUSH_RBP = 0x55, POP_RBP = 0x5d, MOVE_RSP_TO_RBP_SIZE = 3 };
#else
enum { REGISTER_RETURN = REGISTER_LINK, REGISTER_SENDER_SP = 19 };
#endif

static uint64_t word_at(struct walk_target *target, uint64_t address)
{
    uint64_t word;
    return address % WORD == 0 && target_read_word(target, address, &word) ? word : 0;
}

static bool is_just_above(uint64_t address, uint64_t sp)
{
    return address - sp < MAX_FRAME_SIZE && address % WORD == 0;
}

/* The caller of a frame that ends with a saved frame pointer and a return address. */
static struct frame_place caller_by_link(struct walk_target *target, uint64_t link, uint64_t sp)
{
    if (!is_just_above(link, sp))
        return (struct frame_place){0};
    return (struct frame_place){strip_signature(word_at(target, link + WORD)), link + 2 * WORD,
                                word_at(target, link)};
}

static bool is_entry(const struct hotspot *jvm, const struct blob *blob, uint64_t pc)
{
    return blob->kind == BLOB_UPCALL || pc == JVM_FIELD(jvm, uint64_t, jvm->call_stub_return);
}

/* The caller of a complete frame. Its `pc` is 0 if there can be no such frame here. */
static struct frame_place usual_caller(const struct hotspot *jvm, struct walk_target *target,
                                       const struct blob *blob, struct frame_place place)
{
    if (blob->frame_size && !is_entry(jvm, blob, place.pc))
        return caller_by_link(target, place.sp + blob->frame_size - 2 * WORD, place.sp);
    if (blob->kind == BLOB_METHOD)
        return (struct frame_place){0};
    if (blob->kind != BLOB_INTERPRETER)
        return caller_by_link(target, place.fp, place.sp);
    struct frame_place caller =
        caller_by_link(target, place.fp, place.sp + LEAST_INTERPRETED_FRAME);
    caller.sp = caller.pc ? word_at(target, place.fp + (uint64_t)SENDER_SP_SLOT) : 0;
    /* It can lie within this frame, since a method handle's linker drops an argument on the way. */
    return is_just_above(caller.sp, place.fp) ? caller : (struct frame_place){0};
}

/* Whether complete frames lead on from a return address, for some way or out of Java. */
static bool makes_sense(const struct hotspot *jvm, struct walk_target *target,
                        struct frame_place place, int callers)
{
    for (struct blob blob; jvm->find_blob(jvm, place.pc - 1, &blob);) {
        if (blob.kind == BLOB_METHOD && place.sp % ALIGNMENT)
            return false;
        if (!callers-- || blob.kind == BLOB_CONTINUATION)
            return true;
        const bool leaves_java = is_entry(jvm, &blob, place.pc);
        place = usual_caller(jvm, target, &blob, place);
        if (leaves_java)
            return place.pc && target->find_code(target, place.pc - 1, true);
    }
    return false;
}

/* One frame, and the search for its caller. */
struct step {
    const struct hotspot *jvm;
    struct walk_target *target;
    const struct registers *registers;
    struct generated_frame *frame;
    struct frame_place caller;
};

static bool try_caller(struct step *step, struct frame_place caller)
{
    step->caller = caller;
    return makes_sense(step->jvm, step->target, caller, CHECKED_CALLERS);
}

/* For a frame that has only pushed `index` words, and left the frame pointer alone. */
static bool try_stack_word(struct step *step, uint64_t index)
{
    const struct frame_place place = step->frame->place;
    const uint64_t slot = place.sp + index * WORD;
    return try_caller(step,
                      (struct frame_place){word_at(step->target, slot), slot + WORD, place.fp});
}

static bool try_link(struct step *step, uint64_t link)
{
    return try_caller(step, caller_by_link(step->target, link, step->frame->place.sp));
}

/* Before a prologue, and after an epilogue. */
static struct frame_place frameless_caller(const struct step *step)
{
    const struct frame_place place = step->frame->place;
    const uint64_t pc = CALL_PUSHES ? word_at(step->target, place.sp)
                                    : strip_signature(step->registers->value[REGISTER_RETURN]);
    return (struct frame_place){pc, place.sp + CALL_PUSHES, place.fp};
}

static bool try_frameless(struct step *step)
{
    return try_caller(step, frameless_caller(step));
}

/* The JVM calls some stubs itself, as to flush the instruction cache. */
static bool try_native_caller(struct step *step)
{
    struct walk_target *target = step->target;
    const struct frame_place caller = step->caller = frameless_caller(step);
    const struct code_object *object =
        caller.sp % ALIGNMENT ? NULL : target->find_code(target, caller.pc - 1, true);
    uint8_t call[8];
    const struct span bytes = {call, caller.pc - sizeof call, sizeof call};
    return object && code_object_text(object, caller.pc - 1) &&
           target->read(target, bytes.address, call, sizeof call) &&
           follows_call(&bytes, caller.pc);
}

/* On the way into an interpreted method, the caller's stack pointer is in a register. */
static bool try_entering(struct step *step)
{
    struct walk_target *target = step->target;
    const struct frame_place place = step->frame->place;
    const uint64_t sp = step->registers->value[REGISTER_SENDER_SP];
    if (!is_just_above(sp, place.sp))
        return false;
    if (place.fp >= place.sp && place.fp < sp) {
        const struct frame_place linked = caller_by_link(target, place.fp, place.sp);
        return try_caller(step, (struct frame_place){linked.pc, sp, linked.fp});
    }
    const uint64_t returns[] = {word_at(target, place.sp), step->registers->value[REGISTER_RETURN],
                                word_at(target, place.sp + WORD)};
    for (size_t i = 0; i < COUNT_OF(returns); i++)
        if (try_caller(step, (struct frame_place){returns[i], sp, place.fp}))
            return true;
    return false;
}

static bool try_complete(struct step *step, int callers)
{
    struct generated_frame *frame = step->frame;
    step->caller = usual_caller(step->jvm, step->target, &frame->blob, frame->place);
    return frame->is_complete = is_entry(step->jvm, &frame->blob, frame->place.pc)
                                    ? step->caller.pc != 0
                                    : makes_sense(step->jvm, step->target, step->caller, callers);
}

static bool try_fixed_frame(struct step *step)
{
    const struct hotspot *jvm = step->jvm;
    const struct frame_place place = step->frame->place;
#if defined(__x86_64__)
    /* A complete frame is aligned, and so is one that holds just the caller's frame pointer. */
    if (place.sp % ALIGNMENT && try_frameless(step))
        return true;
    const bool has_just_pushed =
        word_at(step->target, place.sp) == place.fp &&
        (JVM_FIELD(jvm, uint8_t, place.pc - 1) == PUSH_RBP ||
         JVM_FIELD(jvm, uint8_t, place.pc - 1 - MOVE_RSP_TO_RBP_SIZE) == PUSH_RBP);
    if ((has_just_pushed || JVM_FIELD(jvm, uint8_t, place.pc) == POP_RBP) &&
        try_link(step, place.sp))
        return true;
#else
    /* The link register returns to another method only until this one's first call. */
    struct blob linked;
    if (jvm->find_blob(jvm, strip_signature(step->registers->value[REGISTER_LINK]) - 1, &linked) &&
        linked.method != step->frame->blob.method && try_frameless(step))
        return true;
#endif
    if (try_complete(step, CHECKED_CALLERS))
        return true;
    /* Its room may have been made, and the frame pointer not saved in it yet. */
    return step->frame->blob.frame_size &&
           try_caller(step, (struct frame_place){step->caller.pc, step->caller.sp, place.fp});
}

static bool try_interrupted(struct step *step)
{
    const struct frame_place place = step->frame->place;
    const struct blob *blob = &step->frame->blob;
    if (blob->kind == BLOB_METHOD || blob->frame_size)
        return try_fixed_frame(step) || try_frameless(step) ||
               (blob->kind != BLOB_METHOD && try_link(step, place.fp));
    if (blob->kind == BLOB_INTERPRETER)
        return try_entering(step) || try_complete(step, CHECKED_CALLERS) || try_frameless(step);
    return try_frameless(step) || try_native_caller(step) || try_link(step, place.sp) ||
           try_entering(step) || try_complete(step, CHECKED_CALLERS) || try_link(step, place.fp);
}

/* A virtual thread's oldest frame on the stack returns to a stub that fetches the next from the
 * heap. Above it lie its arguments, and then the frame that entered the continuation. */
static bool try_continuation(struct step *step)
{
    const struct hotspot *jvm = step->jvm;
    const struct frame_place place = step->frame->place;
    if (step->frame->blob.kind != BLOB_CONTINUATION || jvm->continuation_return == HOTSPOT_LACKS)
        return false;
    const uint64_t pc = JVM_FIELD(jvm, uint64_t, jvm->continuation_return);
    for (uint64_t i = 0; i < SCANNED_WORDS; i++)
        if (try_caller(step, (struct frame_place){pc, place.sp + i * WORD, place.fp}))
            return true;
    return false;
}

static bool try_scanning(struct step *step)
{
    for (uint64_t i = 0; i < SCANNED_WORDS; i++)
        if (try_stack_word(step, i) || try_link(step, step->frame->place.sp + i * WORD))
            return true;
    return false;
}

static enum generated_step find_caller(struct step *step)
{
    const struct generated_frame *frame = step->frame;
    if (try_continuation(step) ||
        (frame->was_interrupted ? try_interrupted(step) : try_complete(step, 0)))
        return STEP_TAKEN;
    return try_scanning(step) ? STEP_GUESSED : STEP_FAILED;
}

enum generated_step hotspot_step(const struct hotspot *jvm, struct walk_target *target,
                                 struct registers *registers, bool was_interrupted,
                                 struct generated_frame *frame)
{
    *frame = (struct generated_frame){
        .place = {registers->pc, registers->value[REGISTER_SP], registers->value[REGISTER_FP]},
        .was_interrupted = was_interrupted};
    struct step step = {jvm, target, registers, frame, {0}};
    const enum generated_step result =
        jvm->find_blob(jvm, registers->pc - !was_interrupted, &frame->blob) ? find_caller(&step)
                                                                            : STEP_FAILED;
    if (result == STEP_FAILED)
        return result;
    if (frame->blob.kind == BLOB_INTERPRETER && frame->is_complete)
        frame->blob.method = word_at(target, frame->place.fp + (uint64_t)METHOD_SLOT);
    registers->pc = step.caller.pc;
    registers->value[REGISTER_SP] = step.caller.sp;
    registers->value[REGISTER_FP] = step.caller.fp;
    registers->known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP);
    return result;
}
