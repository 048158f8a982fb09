#include "collector/tracer/fibers.h"
#include "collector/tracer/machine.h"
#include "collector/tracer/mode.h"
#include "collector/tracer/pairs.h"
#include "collector/tracer/selection.h"
#include "collector/tracer/transfers.h"

/* An interpreter may go from one tail call to the next for ever. */
enum { MOST_TAIL_CALLS = 8 };

struct guest_thread *running_thread;
struct guest_frame *top_frame;
uint64_t is_in_selected_call;
Addr current_entry_sp;

static const struct selection *callers; /* NULL unless it has a FUNCTION+ */

void stack_select(const struct selection *selection)
{
    callers = selection && selection_has_callees(selection) ? selection : NULL;
}

static uint64_t read_register(size_t offset)
{
    uint64_t value = 0;
    VG_(get_shadow_regs_area)
    (running_thread->tid, (UChar *)&value, 0, (PtrdiffT)offset, sizeof value);
    return value;
}

uint64_t stack_argument(unsigned index)
{
    static const size_t offsets[] = {ARGUMENT_OFFSETS};
    return read_register(offsets[index]);
}

uint64_t stack_result(void)
{
    return read_register(RESULT_OFFSET);
}

static bool is_selected(Addr address)
{
    return callers && selection_holds_caller(callers, address);
}

struct control_transfer *transfer_create(Addr instruction, uint32_t length, Addr target)
{
    struct control_transfer *transfer = allocate_for_good(sizeof *transfer);
    transfer->site = instruction + length;
    transfer->target = place_at(target);
    transfer->is_selected = is_selected(instruction);
    return transfer;
}

static inline void set_top(struct guest_frame *frame)
{
    top_frame = frame;
    current_context = frame->context;
    current_entry_sp = frame->entry_sp;
    is_in_selected_call = frame->is_selected;
}

static inline void push(enum frame_kind kind, struct control_transfer *transfer, Addr entry_sp,
                        Addr caller_sp)
{
    struct guest_frame *below = top_frame;
    if (below + 1 == running_thread->stack->end)
        below = shadow_stack_grow(running_thread->stack);
    if (transfer->from != below->context) {
        transfer->from = below->context;
        transfer->to = context_child(below->context, transfer->site);
    }
    below[1] = (struct guest_frame){.site = transfer->site,
                                    .entry_sp = entry_sp,
                                    .caller_sp = caller_sp,
                                    .context = transfer->to,
                                    .mode_word = below->mode_word,
                                    .kind = kind,
                                    .is_selected = below->is_selected || transfer->is_selected};
    set_top(below + 1);
}

static inline void pop(bool has_returned)
{
    if (top_frame->entry)
        MODE_HOOK(left, top_frame, has_returned);
    set_top(top_frame - 1);
}

static void pop_above(const struct guest_frame *frame, bool has_returned)
{
    while (top_frame > frame)
        pop(has_returned);
}

/* The top frame's function starts here. The start of a thread is no call. */
static inline void enter(struct place *place, bool is_call)
{
    top_frame->entry = place->address;
    if (is_selected(place->address))
        is_in_selected_call = top_frame->is_selected = true;
    if (is_call)
        counts_add_one(&place->calls);
    MODE_HOOK(entered, top_frame);
}

static inline struct place *aim(struct control_transfer *transfer, Addr target)
{
    if (transfer->target->address != target)
        transfer->target = place_at(target);
    return transfer->target;
}

void transfer_call(struct control_transfer *call, Addr target, Addr sp)
{
    const Addr caller_sp = sp + PUSHED_BY_CALL;
    /* Frames that were left unseen, as by a call that only fetches its own address. */
    while (caller_sp - top_frame->caller_sp <= CALL_SLACK && top_frame->kind != FRAME_ROOT &&
           top_frame->kind != FRAME_SIGNAL)
        pop(false);
    push(FRAME_CALL, call, sp, caller_sp);
    struct place *place = aim(call, target);
    if (place_kind(place) != PLACE_STUB)
        enter(place, true);
}

/* The frame that the top one's run of tail calls began with. */
static struct guest_frame *before_tail_calls(void)
{
    struct guest_frame *frame = top_frame;
    while (frame->kind == FRAME_TAIL_CALL)
        frame--;
    return frame;
}

static void call_in_tail(struct control_transfer *jump, struct place *place)
{
    struct guest_frame *const first = before_tail_calls(), *same = top_frame;
    while (same > first && same->site != jump->site)
        same--;
    if (same > first)
        pop_above(same - 1, false);
    else if (top_frame - first == MOST_TAIL_CALLS)
        pop_above(first, false);
    push(FRAME_TAIL_CALL, jump, top_frame->entry_sp, top_frame->caller_sp);
    if (place->kind != PLACE_STUB)
        enter(place, true);
}

static void switch_to(struct shadow_stack *stack)
{
    struct guest_thread *thread = running_thread;
    thread->stack->top = top_frame;
    fibers_suspend(thread->stack);
    thread->stack = stack;
    if (stack->frames->context != thread->root) { /* it is new, or last ran on another thread */
        stack->frames->context = thread->root;
        for (struct guest_frame *frame = stack->frames + 1; frame <= stack->top; frame++)
            frame->context = context_child(frame[-1].context, frame->site);
    }
    set_top(stack->top);
    MODE_HOOK(stack_switched);
}

static void start_fiber(struct place *place, Addr sp)
{
    struct shadow_stack *stack = shadow_stack_create();
    stack->frames->entry_sp = sp;
    stack->frames->caller_sp = sp + PUSHED_BY_CALL;
    switch_to(stack);
    enter(place, place->kind == PLACE_ENTRY);
}

static void unwind(const struct guest_frame *last_to_go, Addr target)
{
    pop_above(last_to_go - 1, last_to_go->site == target);
}

static bool resume(struct shadow_stack *stack, Addr target, Addr sp)
{
    if (!stack)
        return false;
    switch_to(stack);
    const struct guest_frame *last_to_go = frame_left_at(top_frame, sp);
    if (last_to_go)
        unwind(last_to_go, target);
    return true;
}

/* The program goes on at `place` with a stack pointer that no plain return explains: a longjmp, an
 * exception, or a switch of fibers. A fiber's stack may lie inside a frame of another stack, so the
 * surer signs are tried first. Returns whether it is still on the same stack. */
static bool relocate(struct place *place, Addr sp)
{
    const Addr target = place->address;
    const struct guest_frame *last_to_go = frame_left_at(top_frame, sp);
    const Addr distance = last_to_go ? sp - last_to_go->caller_sp : UINT64_MAX;
    /* A fiber's stack may end just where the frame that holds it does. */
    if (distance == 0 && (last_to_go == before_tail_calls() || place_kind(place) != PLACE_ENTRY)) {
        unwind(last_to_go, target);
        return true;
    }
    if (resume(fibers_resume_returning(sp), target, sp))
        return false;
    if (top_frame->entry_sp - sp <= USUAL_FRAME_SIZE)
        return true;
    if (place_kind(place) != PLACE_ENTRY) {
        if (distance > CALL_SLACK && resume(fibers_resume_unwinding(sp), target, sp))
            return false;
        if (last_to_go && (distance <= CALL_SLACK || sp <= last_to_go[-1].entry_sp)) {
            unwind(last_to_go, target);
            return true;
        }
    }
    start_fiber(place, sp);
    return false;
}

/* The stack pointer is as it was when the top frame was made. */
static void jump_at_entry_level(struct control_transfer *jump, struct place *place)
{
    const enum place_kind kind = place_kind(place);
    if (!top_frame->entry) {
        if (kind != PLACE_STUB && kind != PLACE_BINDER)
            enter(place, true);
    } else if (kind == PLACE_ENTRY && top_frame->kind == FRAME_ROOT &&
               object_at(place->address) != object_at(jump->site - 1)) {
        enter(place, false); /* the loader hands over to the program */
    } else if (kind == PLACE_ENTRY || kind == PLACE_STUB) {
        call_in_tail(jump, place);
    }
}

void transfer_jump(struct control_transfer *jump, Addr target, Addr sp)
{
    if (target >= jump->function.start && target < jump->function.end && top_frame->entry)
        return;
    struct place *place = aim(jump, target);
    if (sp == top_frame->entry_sp || (relocate(place, sp) && sp == top_frame->entry_sp))
        jump_at_entry_level(jump, place);
}

void transfer_return(struct control_transfer *ret, Addr target, Addr sp)
{
    const struct guest_frame *frame = before_tail_calls();
    if (frame->kind == FRAME_CALL && frame->site == target && frame->caller_sp == sp) {
        pop_above(frame - 1, true);
    } else if (frame->kind != FRAME_CALL && sp == frame->entry_sp + PUSHED_BY_CALL) {
        /* To the code that ends a signal handler or a fiber. */
        pop_above(frame, true);
        running_thread->stack->has_returned |= frame->kind == FRAME_ROOT;
    } else if (relocate(aim(ret, target), sp) && sp == top_frame->entry_sp) {
        jump_at_entry_level(ret, ret->target); /* a retpoline */
    }
}

void stack_run(struct guest_thread *thread)
{
    if (thread != running_thread) {
        if (running_thread)
            running_thread->stack->top = top_frame;
        if (!thread->stack) {
            thread->stack = shadow_stack_create();
            thread->stack->frames->context = thread->root;
        }
        running_thread = thread;
        set_top(thread->stack->top);
        MODE_HOOK(thread_runs, thread);
    }
    if (!thread->awaits_entry)
        return;
    thread->awaits_entry = false;
    current_entry_sp = top_frame->entry_sp = VG_(get_SP)(thread->tid);
    if (top_frame->kind == FRAME_ROOT)
        top_frame->caller_sp = top_frame->entry_sp + PUSHED_BY_CALL;
    enter(place_at(VG_(get_IP)(thread->tid)), top_frame->kind == FRAME_SIGNAL);
}

void stack_deliver_signal(void)
{
    const Addr interrupted = VG_(get_IP)(running_thread->tid);
    struct control_transfer signal = {.site = interrupted + 1,
                                      .is_selected = is_selected(interrupted)};
    objects_note_running(interrupted);
    push(FRAME_SIGNAL, &signal, 0, VG_(get_SP)(running_thread->tid));
    running_thread->awaits_entry = true;
}

void stack_return_from_signal(void)
{
    const struct guest_frame *frame = top_frame;
    while (frame->kind != FRAME_SIGNAL && frame->kind != FRAME_ROOT)
        frame--;
    const Addr sp = VG_(get_SP)(running_thread->tid);
    const bool is_as_before = frame->kind == FRAME_SIGNAL && frame->caller_sp == sp;
    if (frame->kind == FRAME_SIGNAL)
        pop_above(frame - 1, false);
    if (!is_as_before) /* the handler has changed the context */
        relocate(place_at(VG_(get_IP)(running_thread->tid)), sp);
}

void stack_end(struct guest_thread *thread)
{
    if (thread->stack)
        shadow_stack_free(thread->stack);
    thread->stack = NULL;
    if (thread == running_thread) {
        running_thread = NULL;
        top_frame = NULL;
    }
}
