/* The contract between the runtime's core and its modules.
 *
 * A module registers one struct module, and leaves NULL the hooks that it does not need. All but
 * `start` may run in a signal handler. collector/variants.mk says which are linked together. */
#pragma once

#include "common/format/format.h"

#include <stdbool.h>
#include <stddef.h>

struct stack;
struct thread;
struct walk_target;

/* Work that one thread has handed to another, as the members of an OpenMP team get theirs. The
 * analyzer shows it under the lender's stack, whose outer part cannot change meanwhile. */
struct loan {
    uint64_t lender; /* its pthread_t */
    uint64_t serial; /* differs from that of the lender's last loan */
    bool is_held;    /* it cannot end before the calling thread goes on */
};

struct module {
    /* Once in an image that records, before its first thread begins. May call dlsym. */
    void (*start)(void);
    /* In each thread, with all signals blocked: at its end, which `is_final`, and when it calls
     * exit or exec. */
    void (*thread_end)(struct thread *thread, bool is_final);
    /* In a forked child, before it has a stream and its thread begins; all signals are blocked. */
    void (*after_fork)(void);
    /* Before each end record. Other threads may still be running. */
    void (*process_end)(enum end_reason reason);
    /* After an mmap that `caller` made, and that gave `address`; and before a munmap. */
    void (*after_mmap)(const void *caller, void *address, size_t size, int protection, int flags);
    void (*before_munmap)(void *address, size_t size);
    /* When an executable or library is first seen, with all signals blocked. */
    void (*file_found)(const char *path);
    /* Whether dlsym is to give `*found` for that name. `library` is not RTLD_NEXT. */
    bool (*finds_symbol)(void *library, const char *name, void **found);
    /* Whether the calling thread's stack, which a wrapper has just walked, means more than its
     * frames. The wrapper then walks it again, for the describers of languages.h. */
    bool (*needs_description)(const struct stack *stack);
    /* For describers: whether the calling thread works on a loan, and that part of the lender's
     * stack. A module has both or neither. */
    bool (*find_loan)(struct loan *loan);
    void (*walk_loan)(struct walk_target *target, struct stack *stack);
};

/* The linker gathers them, in the order of its files. */
#define REGISTER_MODULE(...)                               \
    static const struct module this_module __attribute__(( \
        used, section("own_modules"), aligned(__alignof__(struct module)))) = {__VA_ARGS__}

extern const struct module first_module[] __asm__("__start_own_modules")
    __attribute__((visibility("hidden")));
extern const struct module modules_end[] __asm__("__stop_own_modules")
    __attribute__((visibility("hidden")));

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator
#define FOR_MODULES_WITH(hook, module)                                               \
    for (const struct module *module = first_module; module < modules_end; module++) \
        if (module->hook)
// NOLINTEND(bugprone-macro-parentheses)

#define MODULES_CALL(hook, ...)          \
    do {                                 \
        FOR_MODULES_WITH(hook, module) { \
            module->hook(__VA_ARGS__);   \
        }                                \
    } while (0)
