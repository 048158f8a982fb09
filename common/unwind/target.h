/* What the walker needs from the process whose stack it walks. Safe in a signal handler. */
#pragma once

#include "common/base/eh_frame.h"

enum { MAX_SEGMENTS = 8 };

struct code_object;
struct rule;

/* The rule for a frame that runs `pc` next and is in the instruction at `lookup`, or RULE_NONE. */
typedef struct rule own_rule_finder(const struct code_object *, uint64_t pc, uint64_t lookup);

/* A loaded ELF file. Generated code has no segments. */
struct code_object {
    uint64_t start, end;
    uint64_t identity; /* never shared by two objects; part of the rule cache's keys */
    struct span segments[MAX_SEGMENTS];
    uint32_t segment_count;
    uint32_t executable_segments; /* a bit for each */
    struct frame_index index;     /* empty without unwind tables */
    struct span frames;
    uint64_t entry_point; /* if the process started here, else 0 */
    bool is_hidden;       /* its frames are left out of stacks */
    bool can_vanish;      /* confirm it before reading its segments */
    /* A language's own unwind tables, if it has any, and what is added to their addresses. */
    own_rule_finder *own_rule;
    const void *own_tables;
    uint64_t bias;
    struct code_file *file; /* for a copied stack; else NULL */
};

struct registers;
struct walk_target;

enum generated_step { STEP_NOT_MINE, STEP_TAKEN, STEP_GUESSED, STEP_FAILED };

/* Replaces `registers` by the caller's, if the frame is in code that a virtual machine generated
 * and describes. `index` is the frame's place in the stack. */
typedef enum generated_step generated_stepper(struct walk_target *, struct registers *registers,
                                              bool was_interrupted, uint32_t index);

/* As full_step. */
typedef bool table_stepper(struct walk_target *, const struct code_object *, uint64_t lookup,
                           struct registers *registers);

enum recovery {
    RECOVERY_NONE,
    RECOVERY_PROVEN,
    RECOVERY_LIKELY,  /* a guess that the calls on the stack bear out */
    RECOVERY_GUESSED, /* no better than a scan */
};

/* Adds to `registers` one that they lack, and that the frame at `lookup` needs for its rule. */
typedef enum recovery register_recoverer(struct walk_target *, const struct code_object *,
                                         const struct rule *, uint64_t lookup,
                                         struct registers *registers);

struct walk_target {
    /* The object that holds code at `address`, or NULL. A guessed address deserves less effort. */
    const struct code_object *(*find_code)(struct walk_target *, uint64_t address, bool is_guess);
    /* Whether an object that can vanish is still there. */
    bool (*confirm)(struct walk_target *, const struct code_object *);
    /* Copies memory, or returns false. Never faults. */
    bool (*read)(struct walk_target *, uint64_t address, void *out, size_t size);
    generated_stepper *step_generated; /* may be NULL */
    table_stepper *second_reader;      /* is asked before any guess; may be NULL */
    register_recoverer *recover; /* for a walk that starts without some registers; may be NULL */
    /* Memory known to be readable, which spares the calls to `read`. */
    struct span stack;
    /* Where makecontext makes a fiber's first function return to, or 0. */
    uint64_t fiber_exit;
    /* `stack` is a copy from the stack pointer up. `read` says when it is asked for more. */
    bool is_copy, has_run_out;
};

static inline const struct span *code_object_segment(const struct code_object *object,
                                                     uint64_t address)
{
    for (uint32_t i = 0; i < object->segment_count; i++)
        if (span_contains(&object->segments[i], address))
            return &object->segments[i];
    return NULL;
}

/* The executable segment that holds `address`, or NULL. */
static inline const struct span *code_object_text(const struct code_object *object,
                                                  uint64_t address)
{
    const struct span *segment = code_object_segment(object, address);
    return segment && object->executable_segments >> (segment - object->segments) & 1 ? segment
                                                                                      : NULL;
}

/* The same bytes, seen that much higher. */
static inline void code_object_move(struct code_object *object, uint64_t distance)
{
    object->start += distance;
    object->end += distance;
    for (uint32_t i = 0; i < object->segment_count; i++) {
        struct span *segment = &object->segments[i];
        segment->address += distance;
        if (segment->size > UINT64_MAX - segment->address)
            segment->size = UINT64_MAX - segment->address;
    }
    object->index.address += distance;
    object->index.frames_address += distance;
    object->frames.address += distance;
}

static inline bool target_read_word(struct walk_target *target, uint64_t address, uint64_t *word)
{
    const uint64_t offset = address - target->stack.address;
    if (offset < target->stack.size && target->stack.size - offset >= sizeof *word) {
        __builtin_memcpy(word, target->stack.bytes + offset, sizeof *word);
        return true;
    }
    return target->read(target, address, word, sizeof *word);
}
