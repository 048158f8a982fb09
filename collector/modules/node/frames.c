#include "collector/modules/node/frames.h"

#include "collector/modules/node/code_map.h"
#include "collector/runtime/thread.h"
#include "common/unwind/tableless.h"

enum { WORD = 8, MAX_FRAME_SIZE = 1 << 20 };

/* What the latest walk met, which lasts until v8_frames_describe takes it. */
struct passed {
    uint32_t next_index;      /* of the frame after the last that was offered */
    uint32_t frameless_index; /* of a caller that has no frame either, or 0 */
    uint64_t fresher_address;
    uint32_t count;
    struct interpreted {
        uint32_t index;
        uint64_t address; /* of its current bytecode */
    } frames[MAX_STACK_DEPTH];
};

struct step {
    struct walk_target *target;
    struct registers *registers;
    enum code_kind kind;
    uint64_t sp, fp;
};

static uint64_t word_at(const struct step *step, uint64_t base, int32_t offset)
{
    return v8_slot_at(step->target, base, offset);
}

/* The bytecode array of the frame at the frame pointer, if that looks interpreted; else 0. */
static uint64_t bytecode_in_frame(const struct step *step)
{
    return v8_bytecode_array(step->target, &v8.slots, step->sp, step->fp);
}

/* KIND_FOREIGN unless a call in V8's code returns there. */
static enum code_kind kind_of_return(const struct step *step, uint64_t address)
{
    const enum code_kind kind = code_map_kind(step->target, address - 1);
    return kind && is_return_address(step->target, address, true) ? kind : KIND_FOREIGN;
}

/* The interpreter's helpers hold their return address in a register while they push arguments. */
static bool return_by_register(const struct step *step)
{
    struct registers *registers = step->registers;
    if (step->kind != KIND_BUILTIN || !bytecode_in_frame(step))
        return false;
    for (uint32_t i = 0; i < REGISTER_COUNT; i++) {
        const uint64_t address = strip_signature(registers->value[i]);
        if (registers->known & REGISTER_BIT(i) &&
            kind_of_return(step, address) == KIND_INTERPRETER) {
            registers->pc = address;
            return true;
        }
    }
    return false;
}

#if defined(__x86_64__)
enum {
    REGISTER_BYTECODE_OFFSET = 9,
    PUSH_FRAME_POINTER = 0x55,
    CODE_ALIGNMENT = 32,
    EDGE_BEFORE = 32,
    EDGE_AFTER = 64
};

static bool has_bytes(const uint8_t *from, const uint8_t *to, const char *wanted)
{
    for (; from < to; from++) {
        size_t same = 0;
        while (wanted[same] && from + same < to && from[same] == (uint8_t)wanted[same])
            same++;
        if (!wanted[same])
            return true;
    }
    return false;
}

/* It sets %ebx, by a move or by xor, then %r12, and calls a builtin to make its frame. */
static bool is_in_baseline_prologue(const uint8_t *start, const uint8_t *here)
{
    const uint8_t *second = start + (*start == 0xbb                            ? 5
                                     : has_bytes(start, start + 2, "\x33\xdb") ? 2
                                                                               : 0);
    return second > start && has_bytes(second, second + 2, "\x49\xbc") && here <= second + 10;
}

/* In the body of a function, a return address on top of the stack is one that an earlier call has
 * left in a slot which is not yet in use. */
static bool is_at_edge_of_function(const struct step *step)
{
    uint8_t code[EDGE_BEFORE + EDGE_AFTER];
    const uint8_t *const here = code + EDGE_BEFORE;
    const uint8_t *const aligned = here - step->registers->pc % CODE_ALIGNMENT;
    if (!step->target->read(step->target, step->registers->pc - EDGE_BEFORE, code, sizeof code))
        return true;                                    /* at the very start or end of a region */
    return has_bytes(code, here, "\x48\x8b\xe5\x5d") || /* mov %rbp, %rsp; pop %rbp */
           has_bytes(here, code + sizeof code,
                     "\x55\x48\x89\xe5") || /* push %rbp; mov %rsp, %rbp */
           is_in_baseline_prologue(aligned, here);
}

/* Whether the frame at the frame pointer is a builtin's. Those that JavaScript can call have frames
 * like its own, but their functions have a number where others have their bytecode. */
static bool is_frame_of_builtin(const struct step *step)
{
    enum { OBJECT_TAG = 1, FUNCTION_DATA = 8 };
    const uint64_t context = word_at(step, step->fp, v8.slots.context);
    if (context % 2 == 0 || !v8.has_layout)
        return context == v8.stub_marker;
    const uint64_t closure = word_at(step, step->fp, v8.function_slot);
    const uint64_t function = word_at(step, closure, v8.layout.closure_function - OBJECT_TAG);
    uint64_t data;
    return function % WORD == OBJECT_TAG &&
           target_read_word(step->target, function - OBJECT_TAG + FUNCTION_DATA, &data) &&
           data % 2 == 0;
}

static bool return_from_stack(const struct step *step, int32_t offset)
{
    step->registers->pc = word_at(step, step->sp, offset);
    step->registers->value[REGISTER_SP] = step->sp + (uint64_t)offset + WORD;
    return true;
}

/* A function that drops its arguments ends with "pop REGISTER; lea ..., %rsp; push REGISTER; ret".
 */
static bool return_after_arguments(const struct step *step)
{
    static const uint8_t registers_in_encoding[] = {0, 2, 1, 3, 7, 6, 4, 5};
    enum {
        PUSH = 0x50,
        POP = 0x58,
        RETURN = 0xc3,
        HIGH_REGISTER = 0x41,
        LONGEST_LEA = 5,
        REACH = 10
    };
    uint8_t code[2 * REACH];
    const uint8_t *const here = code + REACH;
    if (!step->target->read(step->target, step->registers->pc - REACH, code, sizeof code))
        return false;
    for (const uint8_t *push = here; push <= here + LONGEST_LEA + 1; push++) {
        const uint8_t number = *push % 8;
        if (*push - number != PUSH || push[1] != RETURN ||
            !has_bytes(here - LONGEST_LEA - 1, here, (const char[]){(char)(POP + number), '\0'}))
            continue;
        const uint64_t address =
            step->registers
                ->value[push[-1] == HIGH_REGISTER ? number + 8 : registers_in_encoding[number]];
        if (!kind_of_return(step, address))
            break;
        step->registers->pc = address;
        return true;
    }
    return false;
}

static bool leave_without_frame(const struct step *step, struct passed *passed, uint32_t index)
{
    const uint64_t top = word_at(step, step->sp, 0);
    if (top == step->fp && (uint8_t)word_at(step, step->registers->pc, -1) == PUSH_FRAME_POINTER)
        return return_from_stack(step, WORD);
    const enum code_kind caller = kind_of_return(step, top);
    if (!caller)
        return return_after_arguments(step) || return_by_register(step);
    /* If JavaScript had made this call, the frame at the frame pointer would be its own. */
    if (step->kind == KIND_GENERATED ? !is_at_edge_of_function(step)
                                     : caller != KIND_BUILTIN && is_frame_of_builtin(step))
        return false;
    if (step->kind == KIND_BASELINE_PROLOGUE && kind_of_return(step, word_at(step, step->sp, WORD)))
        passed->frameless_index = index + 1;
    /* The interpreter saves its place in the frame only when it must. */
    const uint64_t offset = step->registers->value[REGISTER_BYTECODE_OFFSET];
    if (caller == KIND_INTERPRETER && offset <= INT32_MAX && bytecode_in_frame(step))
        passed->fresher_address = bytecode_in_frame(step) + offset;
    return return_from_stack(step, 0);
}
#else
static bool return_from_stack(const struct step *step, int32_t offset)
{
    (void)step, (void)offset;
    return false; /* a call pushes nothing */
}

static bool leave_without_frame(const struct step *step, struct passed *passed, uint32_t index)
{
    (void)passed, (void)index;
    return return_by_register(step);
}
#endif

static enum generated_step leave_frame(const struct step *step)
{
    struct registers *registers = step->registers;
    const uint64_t pc = strip_signature(word_at(step, step->fp, WORD));
    /* The deoptimiser takes frames apart, and a scan would find their remains. */
    if (step->fp % WORD || step->fp - step->sp >= MAX_FRAME_SIZE || !pc)
        return STEP_FAILED;
    /* Where a call pushes nothing, the frame pointer does not tell a native caller's stack. */
    if (!CALL_PUSHES && !code_map_kind(step->target, pc - 1))
        return STEP_NOT_MINE;
    registers->pc = pc;
    registers->value[REGISTER_FP] = word_at(step, step->fp, 0);
    registers->value[REGISTER_SP] = step->fp + (uint64_t)2 * WORD;
    return STEP_TAKEN;
}

static void note_interpreted(const struct step *step, struct passed *passed, uint32_t index)
{
    const uint64_t address = v8_current_bytecode(step->target, &v8.slots, step->sp, step->fp);
    if (address)
        passed->frames[passed->count++] = (struct interpreted){index, address};
}

enum generated_step v8_frames_step(struct walk_target *target, struct registers *registers,
                                   bool was_interrupted, uint32_t index)
{
    const struct step step = {target, registers,
                              code_map_kind(target, registers->pc - !was_interrupted),
                              registers->value[REGISTER_SP], registers->value[REGISTER_FP]};
    struct passed *passed = step.kind && current_thread
                                ? languages_room(current_thread, LANGUAGE_NODE, sizeof *passed)
                                : NULL;
    if (!passed || !(registers->known & REGISTER_BIT(REGISTER_FP)) || index >= MAX_STACK_DEPTH)
        return STEP_NOT_MINE;
    if (index < passed->next_index) /* the walk has started again */
        passed->fresher_address = passed->frameless_index = passed->count = 0;
    passed->next_index = index + 1;
    const bool has_no_frame =
        was_interrupted ? leave_without_frame(&step, passed, index)
                        : index && index == passed->frameless_index && return_from_stack(&step, 0);
    if (step.kind == KIND_INTERPRETER && !has_no_frame)
        note_interpreted(&step, passed, index);
    const enum generated_step result = has_no_frame ? STEP_TAKEN : leave_frame(&step);
    if (result == STEP_TAKEN)
        registers->known &=
            REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_BASE);
    return result;
}

bool v8_frames_describe(struct thread *thread, struct language_stack *stack)
{
    struct passed *passed = thread->language_rooms[LANGUAGE_NODE];
    if (!passed)
        return false;
    stack->state = passed->fresher_address;
    stack->depth = 0;
    for (const struct interpreted *frame = passed->frames;
         frame < passed->frames + passed->count && frame->index < thread->stack.depth; frame++)
        stack->words[stack->depth++] = v8_word(frame->index, thread->stack.depth, frame->address);
    passed->fresher_address = passed->next_index = passed->frameless_index = passed->count = 0;
    return stack->depth;
}
