/* Asks the JVM for the interrupted thread's Java frames, through AsyncGetCallTrace.
 *
 * That function trusts the frame that it starts from more than it should, and gives up on many. So
 * it is started only from a frame that our own walk found complete, or that the JVM recorded. */
#pragma once

#include "collector/java/frames.h"
#include "common/java_format.h"

#include <jni.h>

enum { MAX_TRACE_DEPTH = MAX_STACK_DEPTH / 2 };

/* As AsyncGetCallTrace fills it. */
struct java_frame {
    jint bytecode_index; /* negative if there is none */
    jmethodID method;
};

struct trace {
    enum java_state state;
    uint32_t depth;
    const struct java_frame *frames; /* innermost first; good until the thread's next trace */
    uint32_t start;                  /* machine frames with a lower index are not in the trace */
};

/* These three are not for signal handlers. `library` is libjvm's handle, and `env_offset` leads
 * from a JavaThread to its JNIEnv. */
bool trace_prepare(void *library);
void trace_start(JavaVM *vm, uint64_t env_offset);
void trace_stop(void);

/* For a thread whose last walk, `stack`, met generated code. */
struct trace trace_take(const struct stack *stack, const ucontext_t *context);
