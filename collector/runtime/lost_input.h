/* Works out the input of a system call that its result has overwritten: the call's number on
 * x86-64, and its first argument on aarch64.
 *
 * It follows the value backwards through the code that leads to the call, until it is a constant or
 * has a copy that is still intact. A wrong answer would make a wrong call, so it gives up if a
 * direct jump or call may join that path, or the function has an indirect jump. It cannot see code
 * that enters the middle of another function through a pointer. Safe in a signal handler. */
#pragma once

#include "common/unwind/registers.h"
#include "common/unwind/target.h"

#if defined(__x86_64__)
enum { SYSTEM_CALL_SIZE = 2 };
#else
enum { SYSTEM_CALL_SIZE = 4 };
#endif

/* `registers` are those just after the call, which is in `object`. Of a value that has passed
 * through a register of 32 bits, only those are right. */
bool lost_input_find(const struct code_object *object, const struct registers *registers,
                     uint64_t *input);
