/* Asks the JVM for the interrupted thread's Java frames, through AsyncGetCallTrace.
 *
 * That function trusts the frame that it starts from more than it should, and gives up on many. So
 * it is started only from a frame that our own walk found complete, or that the JVM recorded. */
#pragma once

#include "collector/modules/java/frames.h"
#include "common/format/java_format.h"

#include <jvmti.h>

enum { MAX_TRACE_DEPTH = MAX_STACK_DEPTH / 2 };
enum { MAX_INLINED = 256 }; /* Java frames in one machine frame */

/* As AsyncGetCallTrace fills it. */
struct java_frame {
    jint bytecode_index; /* negative if there is none */
    jmethodID method;
};

struct trace {
    enum java_state state;
    uint32_t depth;
    const struct java_frame *frames; /* innermost first; good until the thread's next trace */
    uint32_t start, end;             /* the machine frames that it covers, by index */
};

/* These three are not for signal handlers. `library` is libjvm's handle, and `env_offset` leads
 * from a JavaThread to its JNIEnv. */
bool trace_prepare(void *library);
void trace_start(JavaVM *vm, uint64_t env_offset);
void trace_stop(void);

/* For a thread that has run Java, and whose last walk gave `stack`. */
struct trace trace_take(const struct stack *stack, const ucontext_t *context);

/* The calling thread's frames as JVMTI gives them, which is exact, but needs an event's callback.
 * Call it while is_bookkeeping, which keeps a signal handler from taking another trace. */
struct trace trace_ask_jvmti(jvmtiEnv *jvmti);

/* Says which of the last walk's frames such a trace covers. */
void trace_line_up(struct trace *trace, const struct stack *stack);
