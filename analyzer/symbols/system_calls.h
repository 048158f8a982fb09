/* Tells from the code which system call a thread was in. When a signal arrives, the register that
 * held the call's number has its result, but most code sets that register to a constant. */
#pragma once

#include "analyzer/symbols/load_object.h"

/* The address of the system call that a thread has left, or is to repeat, if it resumes at
 * `address`. 0 if there is none. */
uint64_t system_call_at(struct load_object *object, uint64_t address);

/* What a register holds just before an instruction, on every way there. */
struct register_value {
    enum { VALUE_UNKNOWN, VALUE_CONSTANT, VALUE_FROM_CALLER } kind;
    int64_t constant;
    uint32_t passed_in; /* the register in which the caller has passed it */
};

/* `reg` is a mask of one register, as in struct register_use. */
struct register_value register_before(struct load_object *object, uint64_t address, uint32_t reg);

/* These two give an interned string, or NULL. The second is for a function that is named after its
 * call, such as __libc_write or Go's syscall.write. */
const char *system_call_numbered(struct load_object *object, int64_t number);
const char *system_call_wrapped_by(struct load_object *object, const char *function);
