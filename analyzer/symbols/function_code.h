/* A function's instructions, and every place in it that control can reach other than by falling
 * through: its entry, jump targets, return sites, landing pads and the cases of jump tables. */
#pragma once

#include "analyzer/symbols/load_object.h"

struct function_code {
    struct instruction *instructions; /* in order, without gaps */
    bool *is_target;                  /* for each of them */
    bool *has_hidden_source; /* it is reached in some way that the instructions do not spell out */
    /* For each, a list of the branches that name it: indices plus one, with 0 at the end. */
    uint32_t *first_source, *next_source;
    size_t count;
    bool jumps_through_memory;
    bool has_unknown_targets; /* a jump could not be resolved, or bytes could not be decoded */
};

/* Of the function that holds `address`, kept by the object. NULL if its code is not at hand, or
 * over 4 MiB long. */
const struct function_code *function_code_at(struct load_object *object, uint64_t address);
void function_code_free(struct function_code *code);

/* The index of the instruction that holds `address`, or the count if none does. */
size_t function_code_find(const struct function_code *code, uint64_t address);

/* The instruction that holds `address`, or NULL. `code` may be NULL. */
const struct instruction *function_code_instruction(const struct function_code *code,
                                                    uint64_t address);

/* Whether control can come to that instruction from the one before it. */
static inline bool function_code_falls_into(const struct function_code *code, size_t index)
{
    const uint8_t before = index ? code->instructions[index - 1].control : CONTROL_LEAVE;
    return before == CONTROL_NEXT || before == CONTROL_BRANCH || before == CONTROL_CALL;
}

enum { LOOK_MEETS_ENTRY = 1, LOOK_MEETS_UNKNOWN = 2, LOOK_IS_CUT = 4 };

/* False to look no further back on that way. */
typedef bool earlier_visitor(const struct instruction *instruction, void *context);

/* Visits once each instruction that can have run at most `reach` before instruction `at`, in the
 * same call of the function. Returns a LOOK_ bit for each other end that some way has. */
unsigned function_code_look_back(const struct function_code *code, size_t at, uint32_t reach,
                                 earlier_visitor *visit, void *context);
