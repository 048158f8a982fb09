/* Tells a signal handler which addresses are V8's code.
 *
 * The builtins, such as the interpreter, are one block in node's own file. V8 may map or copy that
 * block again, near the code that it generates. */
#pragma once

#include "collector/modules/node/engine.h"
#include "collector/runtime/runtime.h"
#include "common/unwind/target.h"

enum code_kind {
    KIND_FOREIGN,
    KIND_GENERATED,
    KIND_BUILTIN,
    KIND_INTERPRETER,       /* the builtin whose frames are those of interpreted functions */
    KIND_BASELINE_PROLOGUE, /* the builtin that makes its caller's frame */
};

/* Where the isolate that the thread is running has its copy of the builtins. code_map_list_isolate
 * sets it, and its caller puts it back when it notices that the thread has changed isolates. */
extern THREAD_LOCAL struct span builtins_copy;

/* Has V8 report a new isolate's code, old and new, to `handler`, which must call code_map_add. Call
 * it on the isolate's thread, between two steps of JavaScript. */
void code_map_list_isolate(struct isolate *isolate, void (*handler)(const struct code_event *));

enum code_news { NEWS_OF_CODE, NEWS_OF_BUILTIN, NEWS_OF_NOTHING };

/* Takes in new or moved code, and says what is to be recorded of it. */
enum code_news code_map_add(const struct code_event *event);

/* Makes walks offer the builtins' frames to the stepper. Gives the file that has V8, or NULL. */
const struct code_object *code_map_start(void);

enum code_kind code_map_kind(struct walk_target *target, uint64_t address);
