#include "collector/modules/java/trace.h"

#include "collector/modules/java/hotspot.h"
#include "collector/modules/java/methods.h"
#include "collector/modules/java/room.h"
#include "collector/runtime/signal_masks.h"
#include "collector/runtime/thread.h"

#include <dlfcn.h>

enum { MAX_ATTEMPTS = 3, MAX_PIECES = 8 };

#if defined(__x86_64__)
enum { REGISTER_BYTECODE = 13 };
#else
enum { REGISTER_BYTECODE = 22 };
#endif

struct call_trace {
    JNIEnv *env;
    jint depth; /* or a negative reason */
    struct java_frame *frames;
    jint capacity; /* our own addition */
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

static uint64_t thread_field(const JNIEnv *env, uint64_t offset)
{
    return (uintptr_t)env - thread_to_env + offset;
}

static int32_t thread_state(const JNIEnv *env)
{
    return FIELD(int32_t, thread_field(env, hotspot.thread_state));
}

/* Otherwise it is blocked or in native code, and has left its Java frames ready for any reader. */
static bool is_active(const JNIEnv *env)
{
    return thread_state(env) == THREAD_IN_JAVA || thread_state(env) == THREAD_IN_VM;
}

/* Whether no other thread can be reading this one's anchor, which records its last Java frame. A
 * thread that is back in the VM may not have looked yet whether a safepoint or handshake is under
 * way without it. But then it has put a PC in the anchor. */
static bool owns_anchor(const JNIEnv *env)
{
    const uint64_t anchor = thread_field(env, hotspot.thread_anchor);
    return thread_state(env) == THREAD_IN_JAVA ||
           (thread_state(env) == THREAD_IN_VM && FIELD(uint64_t, anchor + hotspot.anchor_sp) &&
            !FIELD(uint64_t, anchor + hotspot.anchor_pc));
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
        return JAVA_WALKED;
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
    get_call_trace(trace, trace->capacity, &context);
}

static void set_anchor(uint64_t anchor, struct frame_place place)
{
    FIELD(uint64_t, anchor + hotspot.anchor_pc) = place.pc;
    FIELD(uint64_t, anchor + hotspot.anchor_fp) = place.fp;
    FIELD(uint64_t, anchor + hotspot.anchor_sp) = place.sp;
}

/* The JVM cannot start from an anchor that has no PC, so it is lent a better one. */
static void ask_from_anchor(struct call_trace *trace, uint64_t anchor,
                            const struct generated_frame *frame, const ucontext_t *context)
{
    const struct frame_place own = {FIELD(uint64_t, anchor + hotspot.anchor_pc),
                                    FIELD(uint64_t, anchor + hotspot.anchor_sp),
                                    FIELD(uint64_t, anchor + hotspot.anchor_fp)};
    set_anchor(anchor, frame->place);
    get_call_trace(trace, trace->capacity, (void *)context);
    set_anchor(anchor, own);
}

static bool can_start_from(const struct stack *stack, uint32_t index)
{
    return frame_method(stack, index) && frames_passed()[index].is_complete;
}

/* Gives up after `attempts` frames from `first` on. Returns the index of the one that served. */
static uint32_t ask(struct call_trace *trace, const struct stack *stack, uint32_t first,
                    int attempts, const ucontext_t *context)
{
    const uint64_t anchor = thread_field(trace->env, hotspot.thread_anchor);
    const bool is_in_java =
        thread_state(trace->env) == THREAD_IN_JAVA && !FIELD(uint64_t, anchor + hotspot.anchor_sp);
    for (uint32_t i = first; i < stack->depth && attempts; i++) {
        if (!can_start_from(stack, i))
            continue;
        const struct generated_frame *frame = &frames_passed()[i];
        if (is_in_java)
            ask_from_context(trace, frame);
        else if (!frame->was_interrupted)
            ask_from_anchor(trace, anchor, frame, context);
        if (!is_worth_retrying(trace->depth))
            return i;
        attempts--;
    }
    return first;
}

/* The JVM stops without a word at a frame that it distrusts, and at an upcall. Gives the index of
 * the first machine frame, from `first` on, whose method lies past the end of the trace. */
static uint32_t end_of(const struct call_trace *trace, const struct stack *stack, uint32_t first)
{
    const uint64_t outermost = methods_address_of(trace->frames[trace->depth - 1].method);
    uint32_t end = stack->depth;
    jint matched = 0;
    uint64_t last = 0;
    for (uint32_t i = first; i < stack->depth; i++) {
        const uint64_t method = frame_method(stack, i);
        if (!method)
            continue;
        const jint limit =
            trace->depth - matched < MAX_INLINED ? trace->depth : matched + MAX_INLINED;
        jint at = matched;
        while (at < limit && methods_address_of(trace->frames[at].method) != method)
            at++;
        if (at < limit) {
            matched = at + 1;
            last = method;
            end = stack->depth;
        } else if (last && last == outermost && end == stack->depth) {
            end = i;
        }
    }
    return end;
}

static struct trace ask_in_pieces(struct call_trace piece, const struct stack *stack,
                                  const ucontext_t *context)
{
    struct trace whole = {.frames = piece.frames};
    if (owns_anchor(piece.env))
        whole.start = ask(&piece, stack, 0, MAX_ATTEMPTS, context);
    else
        get_call_trace(&piece, piece.capacity, (void *)context);
    whole.state = piece.depth || is_active(piece.env) ? state_of(piece.depth) : JAVA_NO_FRAMES;
    whole.end = whole.start;
    for (int pieces = 1; piece.depth > 0; pieces++) {
        whole.depth += (uint32_t)piece.depth;
        whole.end = end_of(&piece, stack, whole.end);
        piece = (struct call_trace){piece.env, 0, piece.frames + piece.depth,
                                    piece.capacity - piece.depth};
        if (!piece.capacity)
            whole.state = JAVA_TRUNCATED;
        else if (pieces < MAX_PIECES && whole.end < stack->depth && owns_anchor(piece.env) &&
                 can_start_from(stack, whole.end))
            ask(&piece, stack, whole.end, 1, context);
    }
    return whole;
}

static enum java_state reason_for_broken_walk(const struct stack *stack)
{
    for (uint32_t i = 0; i < stack->depth; i++)
        if (frame_is_generated(stack, i) && frames_passed()[i].blob.kind == BLOB_DEOPTIMISER)
            return JAVA_DEOPTIMISING;
    return JAVA_UNKNOWN_FRAME;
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
    struct call_trace trace = {.capacity = MAX_TRACE_DEPTH};
    /* GetEnv only reads a thread-local variable, which a thread that runs Java has used before. */
    if (!vm || (*vm)->GetEnv(vm, (void **)&trace.env, JNI_VERSION_1_6) != JNI_OK)
        return (struct trace){.state = JAVA_NO_FRAMES};
    if (stack->status == WALK_FAILED && is_active(trace.env))
        return (struct trace){.state = reason_for_broken_walk(stack)};
    struct java_room *room = java_room_of(thread);
    if (!room)
        return (struct trace){.state = JAVA_REFUSED};
    trace.frames = room->traced;

    /* The JVM probes memory by faulting, and a fault whose signal is blocked kills the process. */
    signals_restore(~(signal_bit(SIGSEGV) | signal_bit(SIGBUS)));
    const struct trace whole = ask_in_pieces(trace, stack, context);
    signals_block_all();
    if (whole.depth && !whole.start && can_start_from(stack, 0))
        correct_position(trace.frames, context);
    return whole;
}

struct trace trace_ask_jvmti(jvmtiEnv *jvmti)
{
    struct java_room *room = current_thread ? java_room_of(current_thread) : NULL;
    jint depth = 0;
    const jvmtiError error =
        room ? (*jvmti)->GetStackTrace(jvmti, NULL, 0, MAX_TRACE_DEPTH, room->asked, &depth)
             : JVMTI_ERROR_OUT_OF_MEMORY;
    /* A native thread allocates its Thread before it has joined the JVM. */
    const bool is_joining = error == JVMTI_ERROR_THREAD_NOT_ALIVE ||
                            error == JVMTI_ERROR_INVALID_THREAD ||
                            error == JVMTI_ERROR_UNATTACHED_THREAD;
    if (error)
        return (struct trace){.state = is_joining ? JAVA_NO_FRAMES : JAVA_REFUSED};
    _Static_assert(sizeof *room->asked == sizeof *room->traced, "turned in place");
    for (jint i = 0; i < depth; i++) {
        const jvmtiFrameInfo frame = room->asked[i];
        room->traced[i] = (struct java_frame){(jint)frame.location, frame.method};
    }
    return (struct trace){.state = !depth                     ? JAVA_NO_FRAMES
                                   : depth == MAX_TRACE_DEPTH ? JAVA_TRUNCATED
                                                              : JAVA_WALKED,
                          .depth = (uint32_t)depth,
                          .frames = room->traced};
}

/* JVMTI leaves out the carrier of a virtual thread. */
void trace_line_up(struct trace *trace, const struct stack *stack)
{
    const struct call_trace whole = {.depth = (jint)trace->depth,
                                     .frames = (struct java_frame *)trace->frames};
    trace->end = trace->depth ? end_of(&whole, stack, 0) : 0;
    for (uint32_t i = 0; i < trace->end; i++)
        if (frame_is_generated(stack, i) && frames_passed()[i].blob.kind == BLOB_CONTINUATION)
            trace->end = i;
}
