/* Walks a stack that the kernel copied out of a process of our own architecture, with code and
 * unwind tables taken from files. Not for signal handlers. */
#pragma once

#include "common/elf/elf_file.h"
#include "common/format/perf_record.h"
#include "common/unwind/walk.h"

/* What walks need from one file, prepared once for all the processes that map it. `file` must
 * outlive it. NULL if the file is for another architecture. */
struct code_file *code_file_new(const struct elf_file *file);
void code_file_free(struct code_file *code);

/* The file as a process has it. `is_started` if the process may have begun at its entry point. The
 * caller frees the result with g_free, before `code`. */
struct code_object *code_file_place(const struct code_file *code, uint64_t bias, bool is_started);

/* The name that fills the slot, or NULL. Here and below, code_file_place gave the object. */
const char *code_object_import(const struct code_object *object, uint64_t slot);

/* The address of the function of that name, or 0. If `*is_chooser`, that is the code which chooses
 * the function at run time. */
uint64_t code_object_export(const struct code_object *object, const char *name, bool *is_chooser);

/* Reads the process's memory as it is by now, some time after the sample. */
struct later_memory {
    bool (*read)(struct later_memory *, uint64_t address, void *out, size_t size);
};

/* The object that has code at `address`, or NULL. */
typedef const struct code_object *code_finder(void *context, uint64_t address);

/* As walk_stack. A stack that goes on past its copy is WALK_TRUNCATED, unless the chain
 * completes it, or later memory does, beyond a GUESS_MARK. */
void walk_copy(const struct stack_copy *copy, code_finder *find, void *context,
               struct stack *stack);

struct registers copy_registers(const struct stack_copy *copy);

/* The same walk from other registers than the copy's. Only the stack pointer and the PC must be
 * known: see copy_recovery.h. A copy without registers begins at that stack pointer. */
void walk_copy_from(const struct stack_copy *copy, const struct registers *start, code_finder *find,
                    void *context, struct stack *stack);

/* As walk_copy_from, for a thread that has not run since the copy was made. Later memory is then as
 * good as the copy: it leads past the copy's end, and from Go's system stack to a goroutine's. */
void walk_blocked_copy(const struct stack_copy *copy, const struct registers *start,
                       code_finder *find, void *context, struct stack *stack);

/* As walk_stack, and on across Go's changes of stack. Returns the last frame's stack pointer. */
uint64_t walk_across_stacks(struct walk_target *target, struct registers registers,
                            struct stack *stack);
