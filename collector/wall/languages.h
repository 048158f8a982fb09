/* The languages whose frames the watcher finds in a sleeping thread, from outside.
 *
 * Each gives the same words as its module in the runtime does, so that one rule in the analyzer
 * serves both. The process's memory is untrusted and may change at any time: the watcher drops the
 * result if the thread has woken meanwhile, but a language must stay within bounds until then. */
#pragma once

#include "collector/wall/watched_image.h"
#include "common/unwind/walk.h"

/* One walk of a sleeping thread's stack. */
struct sleeper {
    struct walk_target target; /* first, so that each converts to the other */
    struct watched_image *image;
    struct snapshot *memory; /* what `target` reads */
    pid_t tid;               /* as we know it */
    pid_t inner_tid;         /* as its process does */
};

struct language_words {
    uint64_t state;
    uint32_t depth;
    uint64_t words[MAX_STACK_DEPTH]; /* innermost first */
};

struct watched_language {
    enum language language;
    /* The state for the sleeper's image, or NULL if that does not use the language, or its option
     * is off. It is then asked again whenever new code has been mapped. */
    void *(*open)(struct sleeper *sleeper);
    void (*close)(void *state);
    /* Before each walk; it may set the target's `step_generated`. May be NULL. */
    void (*prepare)(void *state, struct sleeper *sleeper);
    /* After it. `stack` has its stack pointers, and none of the runtime's frames. Fills `said`, or
     * returns false. What the words refer to goes to watched_image_record. */
    bool (*describe)(void *state, struct sleeper *sleeper, const struct stack *stack,
                     struct language_words *said);
};

/* These two call the hooks of the image's languages. The second returns the language that has
 * described the stack, or LANGUAGE_NONE. */
void languages_prepare(struct sleeper *sleeper);
enum language languages_describe_sleeper(struct sleeper *sleeper, const struct stack *stack,
                                         struct language_words *said);

void languages_close(struct watched_image *image);
