/* Describes the Python frames of each sample, in the words of python_format.h. */
#include "collector/modules/python/chain.h"
#include "collector/modules/python/places.h"
#include "collector/runtime/modules.h"
#include "collector/runtime/thread.h"
#include "common/format/python_format.h"

#include <errno.h>

enum {
    MAX_WORDS = 2 * MAX_PYTHON_DEPTH,
    SEARCH_INTERVAL = 100 * NS_PER_MS, /* for a thread that may well run no Python at all */
};

/* What one machine stack has come to. Until all are known, an anchor counts from the innermost. */
struct description {
    uint32_t flags, interpreter_frames, count;
    uint64_t words[MAX_WORDS];
};

/* The last state that was found for a thread. */
struct known_state {
    uint64_t address, next_search;
};

struct room {
    struct known_state own_state, lender_state;
    struct loan loan; /* that `lent` describes */
    uint32_t loan_stream;
    struct description own, lent;
    struct python_chain chain;
    uint64_t lent_frames[MAX_STACK_DEPTH], lent_stack_pointers[MAX_STACK_DEPTH];
    uint8_t copy[LARGEST_VIEW];
};

static atomic_bool is_enabled;

static uint32_t interpreter_frames_in(const struct interpreter *python, const struct stack *stack,
                                      uint32_t first, uint32_t limit)
{
    uint32_t count = 0;
    for (uint32_t i = first; i < limit; i++)
        count += is_in_interpreter(python, stack->frames[i]);
    return count;
}

static bool has_evaluator(const struct interpreter *python, const struct stack *stack)
{
    for (uint32_t i = 0; i < stack->depth; i++)
        if (is_in_evaluator(python, stack->frames[i]))
            return true;
    return false;
}

static bool follow_state(struct chain_source *source, uint64_t address, uint64_t handle,
                         struct python_chain *chain)
{
    if (!thread_state_read(source->python, address, handle, &source->state))
        return false;
    source->reader->own_frames = source->state.frames;
    chain_follow(source, chain);
    return true;
}

/* False if the thread has no state. An evaluator that is left over, unless it has only just been
 * called, is a sign that the thread has entered another. */
static bool find_chain(struct chain_source *source, struct known_state *known, uint64_t handle,
                       struct python_chain *chain)
{
    const bool is_followed = follow_state(source, known->address, handle, chain);
    const bool may_be_starting =
        source->registers && is_in_evaluator(source->python, source->stack->frames[0]);
    if (is_followed && chain->is_sound && chain->unpaired <= may_be_starting)
        return true;
    if (!has_evaluator(source->python, source->stack)) {
        if (runtime_now() < known->next_search)
            return is_followed;
        known->next_search = runtime_now() + SEARCH_INTERVAL;
    }
    const uint64_t address = thread_state_search(source->python, handle);
    if (!address || address == known->address)
        return is_followed;
    known->address = address;
    return follow_state(source, address, handle, chain);
}

/* `care` is enough for the code of a sound chain. */
static void add_words(const struct chain_source *source, const struct python_chain *chain,
                      enum care care, struct description *out)
{
    struct recent_places recent = {0};
    uint32_t counted = 0, inner_frames = 0;
    for (uint32_t i = 0; i < chain->count; i++) {
        const struct python_frame *frame = &chain->frames[i];
        out->count +=
            place_of(source->python, source->reader, &recent, frame, &out->words[out->count]);
        if (chain->is_sound && chain->count < MAX_PYTHON_DEPTH)
            source->reader->care = care;
        if (i + 1 < chain->count && frame[1].evaluator == frame->evaluator)
            continue;
        if (frame->evaluator != BEYOND_WALK) {
            inner_frames +=
                interpreter_frames_in(source->python, source->stack, counted, frame->evaluator + 1);
            counted = frame->evaluator + 1;
        }
        out->words[out->count++] =
            python_anchor_word(frame->evaluator == BEYOND_WALK ? 0 : inner_frames);
    }
}

static void describe_stack(struct chain_source *source, struct known_state *known, uint64_t handle,
                           enum care care, struct python_chain *chain, struct description *out)
{
    const struct stack *stack = source->stack;
    out->count = out->flags = 0;
    out->interpreter_frames = interpreter_frames_in(source->python, stack, 0, stack->depth);
    const bool is_running = has_evaluator(source->python, stack);
    if (!is_running && stack->status == WALK_WHOLE)
        return;
    if (!find_chain(source, known, handle, chain)) {
        out->flags = is_running && !is_in_evaluator(source->python, stack->frames[0])
                         ? PYTHON_LACKS_INNER
                         : 0;
        return;
    }
    out->flags = chain->flags;
    if (source->registers &&
        thread_state_keeps_others_waiting(source->python, source->reader, &source->state))
        out->flags |= PYTHON_GIL_AWAITED;
    add_words(source, chain, care, out);
}

/* The frames of the thread that this one works for, as they were when it handed out the work. They
 * stay as they are for as long as the loan does. */
static const struct description *describe_lender(const struct interpreter *python,
                                                 struct walk_target *target, struct room *room)
{
    struct loan loan;
    FOR_MODULES_WITH(find_loan, module) {
        if (!module->find_loan(&loan))
            continue;
        if (loan.lender == room->loan.lender && loan.serial == room->loan.serial &&
            room->loan_stream == runtime.stream_number)
            return &room->lent;
        struct stack stack = {.frames = room->lent_frames,
                              .stack_pointers = room->lent_stack_pointers,
                              .capacity = MAX_STACK_DEPTH};
        module->walk_loan(target, &stack);
        struct reader reader = {.care = CARE_COPY, .copy = room->copy};
        struct chain_source source = {python, &reader, &stack, .registers = NULL};
        if (stack.depth)
            describe_stack(&source, &room->lender_state, loan.lender,
                           loan.is_held ? CARE_NONE : CARE_COPY, &room->chain, &room->lent);
        const bool has_lasted =
            stack.depth && module->find_loan(&room->loan) && room->loan.serial == loan.serial;
        room->loan_stream = has_lasted ? runtime.stream_number : 0;
        return has_lasted ? &room->lent : NULL;
    }
    return NULL;
}

/* `outside` is the number of the interpreter's frames in the stacks further out. */
static void append(struct language_stack *stack, const struct description *part, uint32_t outside)
{
    for (uint32_t i = 0; i < part->count; i++) {
        const uint64_t word = part->words[i];
        const uint32_t from_inside = python_word_is_anchor(word) ? python_word_ordinal(word) : 0;
        stack->words[stack->depth++] =
            from_inside ? python_anchor_word(outside + part->interpreter_frames + 1 - from_inside)
                        : word;
    }
    stack->state += (uint64_t)part->interpreter_frames << PYTHON_FLAG_BITS;
    stack->state |= part->flags;
}

static bool describe(struct thread *thread, const ucontext_t *context, struct walk_target *target,
                     struct language_stack *stack)
{
    _Static_assert(2 * MAX_WORDS <= MAX_STACK_DEPTH, "a thread's words and its lender's both fit");
    const struct interpreter *python = interpreter_of(target, &thread->stack);
    if (!python || !thread->stack.depth)
        return false;
    places_record_interpreter(python);
    struct room *room = languages_room(thread, LANGUAGE_PYTHON, sizeof *room);
    if (!room) {
        runtime_note(NOTE_NO_PYTHON_NAMES, ENOMEM);
        return false;
    }
    struct registers registers;
    registers_from_context(&registers, context);
    struct reader reader = {.care = CARE_PROBE, .own_stack = target->stack, .copy = room->copy};
    struct chain_source source = {python, &reader, &thread->stack, .registers = &registers};
    describe_stack(&source, &room->own_state, (uint64_t)thread->handle, CARE_NONE, &room->chain,
                   &room->own);
    const struct description *lent = describe_lender(python, target, room);
    stack->state = stack->depth = 0;
    append(stack, &room->own, lent ? lent->interpreter_frames : 0);
    if (lent)
        append(stack, lent, 0);
    return stack->depth || stack->state;
}

static void enable(void)
{
    is_enabled = true;
    languages_enable(LANGUAGE_PYTHON, describe);
}

static void start(void)
{
    if (interpreter_find_at_start())
        enable();
}

static void file_found(const char *path)
{
    if (threads_are_ready() && chars_after(chars_base_name(path), "libpython")) {
        interpreter_expect();
        enable();
    }
}

static void after_fork(void)
{
    interpreter_after_fork();
    places_after_fork();
}

static bool needs_description(void)
{
    return is_enabled;
}

REGISTER_MODULE(.start = start, .after_fork = after_fork, .file_found = file_found,
                .needs_description = needs_description);
