/* The modules that only some variants of the runtime are linked with: see collector/variants.mk.
 *
 * A module defines one of the objects below, and leaves NULL the hooks that it does not need. All
 * but `start` may run in a signal handler. */
#pragma once

#include "common/format.h"

#include <stdbool.h>

struct thread;

struct module {
    /* Once in an image that records, before its first thread begins. May call dlsym. */
    void (*start)(void);
    /* In that thread, with all signals blocked: at its start, in a forked child, and after an exec
     * that failed. */
    void (*thread_begin)(struct thread *thread);
    /* The same: at its end, which `is_final`, and when it calls exit or exec. */
    void (*thread_end)(struct thread *thread, bool is_final);
    /* In a forked child, before it has a stream and its thread begins; all signals are blocked. */
    void (*after_fork)(void);
    /* Before each end record. Other threads may still be running. */
    void (*process_end)(enum end_reason reason);
};

#define OPTIONAL __attribute__((weak, visibility("hidden")))
extern const struct module waits_module OPTIONAL, restarts_module OPTIONAL, heap_module OPTIONAL,
    recorder_module OPTIONAL;

/* The recorder comes last, so that the others can still use it as a thread ends. */
#define MODULES_CALL(hook, ...)                                                                \
    do {                                                                                       \
        const struct module *const linked[] = {&waits_module, &restarts_module, &heap_module,  \
                                               &recorder_module};                              \
        for (size_t index = 0; index < sizeof linked / sizeof(const struct module *); index++) \
            if (linked[index] && linked[index]->hook)                                          \
                linked[index]->hook(__VA_ARGS__);                                              \
    } while (0)
