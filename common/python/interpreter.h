/* Knows a CPython by the symbols that every build exports. None of its code is ever called. */
#pragma once

#include "common/python/layout.h"
#include "common/python/reader.h"
#include "common/unwind/walk.h"

#define EVALUATOR_NAME "_PyEval_EvalFrameDefault"

struct interpreter {
    struct layout layout;
    uint64_t runtime, code_type;
    struct span evaluator; /* the function that runs bytecode */
    bool can_vanish;
    struct span file;
    struct span cold_part; /* of the evaluator, if the compiler has split one off */
};

/* The symbols of a file that may be an interpreter, as a process has it. */
struct python_exports {
    /* Its address, which is 0 if there is none, and its size. */
    struct span (*find)(const struct python_exports *, const char *name);
};

/* Fills in the members up to `evaluator`. False if it is no version that can be read, or has yet to
 * be relocated. */
bool interpreter_identify(const struct python_exports *exports, struct reader *reader,
                          struct interpreter *python);

/* Fills in the rest, from the object that has its evaluator. */
void interpreter_place(struct interpreter *python, const struct code_object *object);

/* False once its library has been closed. */
bool interpreter_is_there(const struct interpreter *python, struct reader *reader);

/* These take a frame of a struct stack. */

static inline bool is_in_interpreter(const struct interpreter *python, uint64_t frame)
{
    return span_contains(&python->file, frame - 1);
}

static inline bool is_in_evaluator(const struct interpreter *python, uint64_t frame)
{
    return span_contains(&python->evaluator, frame - 1) ||
           span_contains(&python->cold_part, frame - 1);
}
