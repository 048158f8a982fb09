#include "collector/modules/java/description.h"

#include "collector/modules/java/hotspot.h"
#include "collector/modules/java/methods.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/thread.h"

enum { WALKS_UNTIL_NAMED = 64 };

THREAD_LOCAL const struct java_allocation *described_allocation;

static THREAD_LOCAL bool has_run_java;

/* The words are made outermost first, and turned round at the end. */
struct weaving {
    struct language_stack *out;
    struct trace trace; /* its depth counts the frames that are still to be placed */
    bool has_overflowed;
};

static void add_word(struct weaving *weaving, struct java_word word)
{
    struct language_stack *out = weaving->out;
    if (out->depth < MAX_STACK_DEPTH)
        out->words[out->depth++] = java_word_pack(word);
    else
        weaving->has_overflowed = true;
}

static void add_native_frame(struct weaving *weaving)
{
    struct language_stack *out = weaving->out;
    struct java_word word = java_word_unpack(out->depth ? out->words[out->depth - 1] : 0);
    if (word.kind == JAVA_WORD_NATIVE)
        out->depth--;
    else
        word = (struct java_word){.kind = JAVA_WORD_NATIVE};
    word.number++;
    add_word(weaving, word);
}

static void place_java_frames(struct weaving *weaving, uint32_t count)
{
    while (count--) {
        const struct java_frame *frame = &weaving->trace.frames[--weaving->trace.depth];
        const bool has_position = frame->bytecode_index >= 0 &&
                                  frame->bytecode_index <= UINT16_MAX &&
                                  !methods_is_redefined(frame->method);
        add_word(weaving,
                 (struct java_word){JAVA_WORD_METHOD, methods_number_of_id(frame->method),
                                    has_position ? (uint32_t)frame->bytecode_index + 1 : 0});
    }
}

/* How many of the Java frames that are left come before one of `method`; MAX_INLINED if none. */
static uint32_t distance_to(const struct trace *trace, uint64_t method)
{
    for (uint32_t i = 0; i < trace->depth && i < MAX_INLINED; i++)
        if (methods_address_of(trace->frames[trace->depth - 1 - i].method) == method)
            return i;
    return MAX_INLINED;
}

/* A machine frame stands for its own method and then for those inlined in it, which are the Java
 * frames up to the next machine frame's method. `next` is that method, or 0 if there is none. */
static void place_method(struct weaving *weaving, uint64_t method, uint64_t next)
{
    const uint32_t own = distance_to(&weaving->trace, method);
    if (own < MAX_INLINED)
        place_java_frames(weaving, own + 1);
    const uint32_t inlined = next ? distance_to(&weaving->trace, next) : weaving->trace.depth;
    if (!next || inlined < MAX_INLINED)
        place_java_frames(weaving, inlined);
}

static uint64_t next_method(const struct stack *stack, uint32_t index, uint32_t start)
{
    while (index-- > start)
        if (frame_method(stack, index))
            return frame_method(stack, index);
    return 0;
}

static void add_generated_frame(struct weaving *weaving, const struct stack *stack, uint32_t index)
{
    const struct blob *blob = &frames_passed()[index].blob;
    if (!blob->method) {
        const bool has_gap = blob->kind == BLOB_CONTINUATION && !described_allocation;
        add_word(weaving, (struct java_word){JAVA_WORD_STUB,
                                             code_cache_stub_number(blob, stack->frames[index] - 1),
                                             has_gap ? JAVA_FRAMES_MISSING : 0});
        return;
    }
    const uint32_t number = methods_number_at(blob->method), start = weaving->trace.start;
    add_word(weaving, (struct java_word){blob->kind == BLOB_METHOD ? JAVA_WORD_COMPILED
                                                                   : JAVA_WORD_INTERPRETED,
                                         number, 0});
    if (index >= start && index < weaving->trace.end)
        place_method(weaving, blob->method, next_method(stack, index, start));
    else if (number) /* the JVM did not see it: it is in its prologue, say */
        add_word(weaving, (struct java_word){JAVA_WORD_METHOD, number, 0});
}

static void add_type(struct weaving *weaving)
{
    if (described_allocation)
        add_word(weaving, (struct java_word){JAVA_WORD_TYPE, described_allocation->type, 0});
}

static void weave(struct weaving *weaving, const struct stack *stack)
{
    for (uint32_t i = stack->depth; i--;) {
        if (frame_is_generated(stack, i))
            add_generated_frame(weaving, stack, i);
        else
            add_native_frame(weaving);
    }
    place_java_frames(weaving, weaving->trace.depth);
    add_type(weaving);
}

/* Without their outer ends the two stacks cannot be lined up, but for the innermost native code. */
static void weave_partial(struct weaving *weaving, const struct stack *stack, uint32_t natives)
{
    place_java_frames(weaving, weaving->trace.depth);
    for (uint32_t i = 0; i < natives && i < stack->depth; i++)
        add_native_frame(weaving);
    add_type(weaving);
}

static void turn_round(struct language_stack *out)
{
    for (uint32_t i = 0; i < out->depth / 2; i++) {
        const uint64_t word = out->words[i];
        out->words[i] = out->words[out->depth - 1 - i];
        out->words[out->depth - 1 - i] = word;
    }
}

static bool has_method(const struct stack *stack)
{
    return next_method(stack, stack->depth, 0);
}

/* The analyzer knows the JVM's own threads by their names. A thread names itself only once it runs,
 * which may be after the sampler's first look. */
static bool describe_without_java(struct thread *thread, struct language_stack *out)
{
    static THREAD_LOCAL uint32_t walks;
    if (walks < WALKS_UNTIL_NAMED) {
        walks++;
        thread_update_name(thread);
    }
    out->state = is_bookkeeping ? JAVA_BOOKKEEPING : JAVA_IN_PAUSE;
    return is_bookkeeping || hotspot_is_in_pause();
}

static struct trace trace_for(const struct stack *stack, const ucontext_t *context)
{
    if (described_allocation) {
        struct trace trace = described_allocation->trace;
        trace_line_up(&trace, stack);
        return trace;
    }
    if (!is_bookkeeping && (stack->status == WALK_FAILED || has_method(stack)))
        return trace_take(stack, context);
    return (struct trace){.state = is_bookkeeping ? JAVA_BOOKKEEPING : JAVA_NO_FRAMES};
}

bool describe_java(struct thread *thread, const ucontext_t *context, struct walk_target *target,
                   struct language_stack *out)
{
    (void)target;
    const struct stack *stack = &thread->stack;
    uint32_t natives = 0;
    while (natives < stack->depth && !frame_is_generated(stack, natives))
        natives++;
    out->depth = 0;
    const bool has_generated = natives < stack->depth, has_failed = stack->status == WALK_FAILED;
    has_run_java |= has_generated;
    if ((has_generated && !frames_passed()) ||
        (!described_allocation &&
         (!frames_passed() || !(has_generated || (has_failed && has_run_java)))))
        return describe_without_java(thread, out);

    struct trace trace = trace_for(stack, context);
    struct weaving weaving = {out, trace, false};
    const bool is_cut =
        trace.depth && (trace.state == JAVA_TRUNCATED || stack->status >= WALK_FAILED);
    if (!is_cut)
        weave(&weaving, stack);
    if (is_cut || weaving.has_overflowed) {
        out->depth = 0;
        weaving = (struct weaving){out, trace, false};
        weave_partial(&weaving, stack, natives);
        trace.state = trace.depth && !has_failed ? JAVA_TRUNCATED : trace.state;
    }
    out->state = trace.state;
    turn_round(out);
    return true;
}

static bool needs_description(const struct stack *stack)
{
    (void)stack;
    return described_allocation;
}

REGISTER_MODULE(.needs_description = needs_description);
