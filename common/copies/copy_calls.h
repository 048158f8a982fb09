/* Whether a call in a process's code can lead to a function, by way of stubs, names, tail calls and
 * cold parts. */
#pragma once

#include "common/copies/copy_walk.h"

struct code_map {
    code_finder *find;
    void *context;
};

enum fit { FIT_NOT, FIT_POSSIBLY, FIT_SURELY };

/* The executable segment that holds `address`, or NULL. */
const struct span *text_at(const struct code_map *code, uint64_t address);

/* Empty without unwind tables. */
struct span function_at(const struct code_map *code, uint64_t address);

/* What the call before `return_address` calls, or 0. A name is looked up in the object of `likely`.
 */
uint64_t callee_before(const struct code_map *code, uint64_t return_address, uint64_t likely);

/* Whether that call is of a stub in a PLT. */
bool calls_stub(const struct code_map *code, uint64_t return_address);

/* Whether that call can be the one that `frame` is running in. It surely is if it names that
 * very function. */
enum fit fit_of_call(const struct code_map *code, uint64_t frame, uint64_t return_address);

/* How many calls in `caller` surely are of the function around `pc`, and the end of the last. */
uint32_t count_calls(const struct code_map *code, const struct span *caller, uint64_t pc,
                     uint64_t *return_address);
