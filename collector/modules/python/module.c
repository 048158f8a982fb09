/* Describes the Python frames of each sample, in the words of python_format.h. */
#include "collector/modules/python/discovery.h"
#include "collector/modules/python/facts.h"
#include "collector/modules/python/gil.h"
#include "collector/modules/python/own_memory.h"
#include "collector/modules/python/shutdown.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/thread.h"
#include "common/format/python_format.h"

#include <errno.h>

struct room {
    struct known_state own_state, lender_state;
    struct loan loan; /* that `lent` describes */
    uint32_t loan_stream;
    struct description own, lent;
    struct python_chain chain;
    uint64_t lent_frames[MAX_STACK_DEPTH], lent_stack_pointers[MAX_STACK_DEPTH];
    uint8_t copy[LARGEST_VIEW];
};

/* The module that knows of the calling thread's loan, or NULL. */
static const struct module *find_loan(struct loan *loan)
{
    FOR_MODULES_WITH(find_loan, module) {
        if (module->find_loan(loan))
            return module;
    }
    return NULL;
}

/* The frames of the thread that this one works for, as they were when it handed out the work. They
 * stay as they are for as long as the loan does. NULL if there is none. */
static const struct description *describe_lender(struct subject own, struct walk_target *target,
                                                 struct room *room)
{
    struct loan loan;
    const struct module *module = find_loan(&loan);
    if (!module)
        return NULL;
    if (loan.lender == room->loan.lender && loan.serial == room->loan.serial &&
        room->loan_stream == runtime.stream_number)
        return &room->lent;
    struct stack stack = {.frames = room->lent_frames,
                          .stack_pointers = room->lent_stack_pointers,
                          .capacity = MAX_STACK_DEPTH};
    module->walk_loan(target, &stack);
    struct reader reader = own_reader(CARE_COPY, room->copy);
    struct subject lender = {{own.source.python, &reader, &stack, .registers = NULL},
                             loan.lender,
                             &room->lender_state,
                             own.shutdown,
                             loan.is_held ? CARE_NONE : CARE_COPY,
                             own.keeper};
    describe_subject(&lender, &room->chain, &room->lent);
    const bool has_lasted = find_loan(&room->loan) && room->loan.serial == loan.serial;
    room->loan_stream =
        has_lasted && !(room->lent.flags & PYTHON_LACKS_INNER) ? runtime.stream_number : 0;
    return has_lasted ? &room->lent : NULL;
}

/* `outside` is the number of the interpreter's frames in the stacks further out. */
static void append(struct language_stack *stack, const struct description *part, uint32_t outside)
{
    const uint64_t state = description_export(part, outside, stack->words + stack->depth);
    stack->depth += part->count;
    stack->state += state & ~(uint64_t)part->flags;
    stack->state |= part->flags;
}

static bool describe(struct thread *thread, const ucontext_t *context, struct walk_target *target,
                     struct language_stack *stack)
{
    _Static_assert(2 * MAX_WORDS <= MAX_STACK_DEPTH, "a thread's words and its lender's both fit");
    const struct interpreter *python = interpreter_of(target, &thread->stack);
    if (!python)
        return false;
    struct fact_keeper keeper = facts_keeper_for(python);
    struct registers registers;
    registers_from_context(&registers, context);
    struct reader reader = own_reader(CARE_PROBE, NULL);
    reader.own_stack = target->stack;
    struct subject own = {{python, &reader, &thread->stack, .registers = &registers},
                          (uint64_t)thread->handle,
                          .care = CARE_NONE,
                          .keeper = &keeper};
    if (!may_have_frames(&own.source) && !find_loan(&(struct loan){0}))
        return false;
    struct room *room = languages_room(thread, LANGUAGE_PYTHON, sizeof *room);
    if (!room) {
        runtime_note(NOTE_NO_PYTHON_FRAMES, ENOMEM);
        return false;
    }
    reader.copy = room->copy;
    own.known = &room->own_state;
    own.shutdown = shutdown_begin_walk(python);
    if (describe_subject(&own, &room->chain, &room->own) &&
        gil_is_awaited_from(python, &reader, &own.source.state))
        room->own.flags |= PYTHON_GIL_AWAITED;
    const struct description *lent = describe_lender(own, target, room);
    shutdown_end_walk();
    stack->state = stack->depth = 0;
    append(stack, &room->own, lent ? lent->interpreter_frames : 0);
    if (lent)
        append(stack, lent, 0);
    return stack->depth || stack->state;
}

static void enable(void)
{
    facts_begin();
    languages_enable(LANGUAGE_PYTHON, describe);
}

static void start(void)
{
    if (runtime.control->has_python_stacks && interpreter_find_at_start())
        enable();
}

static void file_found(const char *path)
{
    if (threads_are_ready() && runtime.control->has_python_stacks &&
        chars_after(chars_base_name(path), "libpython")) {
        interpreter_expect();
        enable();
    }
}

static void before_munmap(void *address, size_t size)
{
    (void)address, (void)size;
    if (interpreter_in_use() && runtime_is_recording())
        shutdown_before_munmap(interpreter_in_use());
}

static void after_fork(void)
{
    interpreter_after_fork();
    facts_after_fork();
    shutdown_after_fork();
}

REGISTER_MODULE(.start = start, .after_fork = after_fork, .file_found = file_found,
                .before_munmap = before_munmap, .needs_description = interpreter_may_be_in);
