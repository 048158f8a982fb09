#include "collector/java/trace.h"

#include "collector/java/hotspot.h"
#include "collector/java/methods.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/thread.h"

#include <dlfcn.h>

enum { THREAD_IN_VM = 6, THREAD_IN_JAVA = 8 }; /* HotSpot's JavaThreadState */
enum { MAX_ATTEMPTS = 3 };

#if defined(__x86_64__)
enum { REGISTER_BYTECODE = 13 };
#else
enum { REGISTER_BYTECODE = 22 };
#endif

struct call_trace {
    JNIEnv *env;
    jint depth; /* or a negative reason */
    struct java_frame *frames;
};

static void (*get_call_trace)(struct call_trace *trace, jint capacity, void *context);
static JavaVM *_Atomic live_vm;
static uint64_t thread_to_env;

bool trace_prepare(void *library)
{
    return (get_call_trace = dlsym(library, "AsyncGetCallTrace"));
}

void trace_start(JavaVM *vm, uint64_t env_offset)
{
    thread_to_env = env_offset;
    live_vm = vm;
}

void trace_stop(void)
{
    live_vm = NULL;
}

/* The numbers are those of HotSpot's forte.cpp. */
static enum java_state state_of(jint depth)
{
    static const enum java_state reasons[] = {
        [0] = JAVA_UNWALKABLE_IN_JAVA, [1] = JAVA_REFUSED,
        [2] = JAVA_COLLECTING,         [3] = JAVA_UNWALKABLE_OUTSIDE,
        [4] = JAVA_UNWALKABLE_OUTSIDE, [5] = JAVA_UNWALKABLE_IN_JAVA,
        [6] = JAVA_UNWALKABLE_IN_JAVA, [7] = JAVA_REFUSED,
        [8] = JAVA_THREAD_ENDING,      [9] = JAVA_DEOPTIMISING};
    if (depth > 0)
        return depth < MAX_TRACE_DEPTH ? JAVA_WALKED : JAVA_TRUNCATED;
    return -depth < (jint)COUNT_OF(reasons) ? reasons[-depth] : JAVA_REFUSED;
}

static bool is_worth_retrying(jint depth)
{
    return state_of(depth) == JAVA_UNWALKABLE_IN_JAVA || state_of(depth) == JAVA_UNWALKABLE_OUTSIDE;
}

static void ask_from_context(struct call_trace *trace, const struct generated_frame *frame)
{
    /* A return address belongs to the bytecode after the call. */
    const uint64_t pc = frame->place.pc - (frame->was_interrupted ? 0 : INSTRUCTION_ALIGNMENT);
    ucontext_t context = {0};
    context_set_frame(&context, pc, frame->place.sp, frame->place.fp);
    get_call_trace(trace, MAX_TRACE_DEPTH, &context);
}

static void set_anchor(uint64_t anchor, struct frame_place place)
{
    FIELD(uint64_t, anchor + hotspot.anchor_pc) = place.pc;
    FIELD(uint64_t, anchor + hotspot.anchor_fp) = place.fp;
    FIELD(uint64_t, anchor + hotspot.anchor_sp) = place.sp;
}

/* A thread that has called into the JVM has its last Java frame recorded in its anchor, but often
 * without a PC, or as a stub's. Only that thread looks at the anchor while it is in Java or in the
 * VM, since a safepoint or handshake has to wait for it; so it can be lent a better one. */
static void ask_from_anchor(struct call_trace *trace, uint64_t anchor,
                            const struct generated_frame *frame, const ucontext_t *context)
{
    const struct frame_place own = {FIELD(uint64_t, anchor + hotspot.anchor_pc),
                                    FIELD(uint64_t, anchor + hotspot.anchor_sp),
                                    FIELD(uint64_t, anchor + hotspot.anchor_fp)};
    set_anchor(anchor, frame->place);
    get_call_trace(trace, MAX_TRACE_DEPTH, (void *)context);
    set_anchor(anchor, own);
}

static bool can_start_from(const struct stack *stack, uint32_t index)
{
    const struct generated_frame *frame = &frames_passed()[index];
    return code_cache_holds(stack->frames[index] - 1) && frame->is_complete && frame->blob.method;
}

/* Returns the trace's `start`. */
static uint32_t ask(struct call_trace *trace, const struct stack *stack, const ucontext_t *context)
{
    const uint64_t java_thread = (uintptr_t)trace->env - thread_to_env;
    const uint64_t anchor = java_thread + hotspot.thread_anchor;
    const int32_t state = FIELD(int32_t, java_thread + hotspot.thread_state);
    if (state != THREAD_IN_JAVA && state != THREAD_IN_VM) {
        get_call_trace(trace, MAX_TRACE_DEPTH, (void *)context);
        return 0;
    }
    const bool has_anchor = FIELD(uint64_t, anchor + hotspot.anchor_sp);
    for (uint32_t i = 0, attempts = 0; i < stack->depth && attempts < MAX_ATTEMPTS; i++) {
        if (!can_start_from(stack, i))
            continue;
        const struct generated_frame *frame = &frames_passed()[i];
        if (state == THREAD_IN_JAVA && !has_anchor)
            ask_from_context(trace, frame);
        else if (!frame->was_interrupted)
            ask_from_anchor(trace, anchor, frame, context);
        if (!is_worth_retrying(trace->depth))
            return i;
        attempts++;
    }
    return 0;
}

/* The frame has the position of the interpreter's last call; the present one is in a register. */
static void correct_position(struct java_frame *leaf, const ucontext_t *context)
{
    const struct blob *blob = &frames_passed()->blob;
    if (blob->kind != BLOB_INTERPRETER || !blob->method ||
        blob->method != methods_address_of(leaf->method))
        return;
    struct registers registers;
    registers_from_context(&registers, context);
    const uint64_t constants = FIELD(uint64_t, blob->method + hotspot.method_constants);
    const uint64_t index =
        registers.value[REGISTER_BYTECODE] - (constants + hotspot.constants_header);
    if (index < FIELD(uint16_t, constants + hotspot.bytecode_size))
        leaf->bytecode_index = (jint)index;
}

struct trace trace_take(const struct stack *stack, const ucontext_t *context)
{
    struct thread *thread = current_thread;
    JavaVM *vm = live_vm;
    struct call_trace trace = {0};
    /* GetEnv only reads a thread-local variable, which a thread that runs Java has used before. */
    if (!vm || (*vm)->GetEnv(vm, (void **)&trace.env, JNI_VERSION_1_6) != JNI_OK)
        return (struct trace){.state = JAVA_NO_FRAMES};
    if (stack->status == WALK_FAILED)
        return (struct trace){.state = JAVA_UNKNOWN_FRAME};
    if (!thread->java_frames)
        thread->java_frames = sys_map(MAX_TRACE_DEPTH * sizeof(struct java_frame),
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (!(trace.frames = thread->java_frames))
        return (struct trace){.state = JAVA_REFUSED};

    /* The JVM probes memory by faulting, and a fault whose signal is blocked kills the process. */
    signals_restore(~(signal_bit(SIGSEGV) | signal_bit(SIGBUS)));
    const uint32_t start = ask(&trace, stack, context);
    signals_block_all();
    if (trace.depth <= 0)
        return (struct trace){.state = state_of(trace.depth), .start = stack->depth};
    if (!start && can_start_from(stack, 0))
        correct_position(trace.frames, context);
    return (struct trace){state_of(trace.depth), (uint32_t)trace.depth, trace.frames, start};
}
