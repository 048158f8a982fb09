/* What the module keeps for each thread. Safe in a signal handler. */
#pragma once

#include "collector/modules/java/trace.h"
#include "collector/runtime/languages.h"

struct java_room {
    struct generated_frame generated[MAX_STACK_DEPTH];
    union {
        struct java_frame traced[MAX_TRACE_DEPTH];
        jvmtiFrameInfo asked[MAX_TRACE_DEPTH]; /* until each is turned into the other form */
    };
};

/* NULL if there is no memory for it. */
static inline struct java_room *java_room_of(struct thread *thread)
{
    return languages_room(thread, LANGUAGE_JAVA, sizeof(struct java_room));
}
