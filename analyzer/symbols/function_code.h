/* A function's instructions, and every place in it that control can reach other than by falling
 * through: its entry, jump targets, return sites, landing pads and the cases of jump tables. */
#pragma once

#include "analyzer/symbols/load_object.h"

struct function_code {
    struct instruction *instructions; /* in order, without gaps */
    bool *is_target;                  /* for each of them */
    size_t count;
    bool has_unknown_targets; /* a jump could not be resolved, or bytes could not be decoded */
};

/* Of the function that holds `address`, kept by the object. NULL if its code is not at hand, or
 * over 4 MiB long. */
const struct function_code *function_code_at(struct load_object *object, uint64_t address);
void function_code_free(struct function_code *code);

/* The index of the instruction that holds `address`, or the count if none does. */
size_t function_code_find(const struct function_code *code, uint64_t address);
