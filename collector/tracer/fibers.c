#include "collector/tracer/fibers.h"

#include "collector/tracer/pairs.h"

enum { FIRST_CAPACITY = 16 };

static struct shadow_stack *newest;
static struct pairs by_top;

struct shadow_stack *shadow_stack_create(void)
{
    struct shadow_stack *stack = VG_(calloc)("stack", 1, sizeof *stack);
    stack->top = stack->frames = VG_(calloc)("stack", FIRST_CAPACITY, sizeof *stack->frames);
    stack->end = stack->frames + FIRST_CAPACITY;
    return stack;
}

void shadow_stack_free(struct shadow_stack *stack)
{
    VG_(free)(stack->frames);
    VG_(free)(stack);
}

struct guest_frame *shadow_stack_grow(struct shadow_stack *stack)
{
    const size_t count = (size_t)(stack->end - stack->frames);
    stack->frames = VG_(realloc)("stack", stack->frames, 2 * count * sizeof *stack->frames);
    stack->end = stack->frames + 2 * count;
    return &stack->frames[count - 1];
}

/* Frames on an alternate signal stack are out of order, so only an exact match ends the search. */
struct guest_frame *frame_left_at(struct guest_frame *top, Addr sp)
{
    struct guest_frame *best = NULL;
    for (struct guest_frame *frame = top; frame->kind != FRAME_ROOT; frame--) {
        if (frame->caller_sp <= sp && (!best || frame->caller_sp >= best->caller_sp))
            best = frame;
        else if (best && best->caller_sp == sp)
            break;
    }
    return best;
}

static struct shadow_stack *take(struct shadow_stack *stack)
{
    if (!stack)
        return NULL;
    *pairs_at(&by_top, 1, stack->top->caller_sp) = NULL;
    *(stack->newer ? &stack->newer->older : &newest) = stack->older;
    if (stack->older)
        stack->older->newer = stack->newer;
    return stack;
}

struct shadow_stack *fibers_resume_returning(Addr sp)
{
    return newest ? take(*pairs_at(&by_top, 1, sp)) : NULL;
}

struct shadow_stack *fibers_resume_unwinding(Addr sp)
{
    for (struct shadow_stack *stack = newest; stack; stack = stack->older) {
        const struct guest_frame *frame =
            sp <= stack->frames->entry_sp ? frame_left_at(stack->top, sp) : NULL;
        if (frame && sp - frame->caller_sp <= CALL_SLACK)
            return take(stack);
    }
    return NULL;
}

void fibers_suspend(struct shadow_stack *stack)
{
    if (stack->has_returned) {
        shadow_stack_free(stack);
        return;
    }
    struct shadow_stack *abandoned = fibers_resume_returning(stack->top->caller_sp);
    if (abandoned) /* its memory is this one's now */
        shadow_stack_free(abandoned);
    *pairs_at(&by_top, 1, stack->top->caller_sp) = stack;
    stack->newer = NULL;
    stack->older = newest;
    if (newest)
        newest->newer = stack;
    newest = stack;
}
