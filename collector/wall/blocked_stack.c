#include "collector/wall/blocked_stack.h"

#include "common/copies/copy_libunwind.h"
#include "common/copies/copy_recovery.h"
#include "common/format/wall_format.h"

enum { MOST_PROVEN_STACKS = 4096 };

static const struct code_object *find_code(struct walk_target *target, uint64_t address,
                                           bool is_guess)
{
    return watched_image_code(((struct sleeper *)target)->image, address, !is_guess);
}

static bool confirm(struct walk_target *target, const struct code_object *object)
{
    (void)target, (void)object;
    return true;
}

static bool read_memory(struct walk_target *target, uint64_t address, void *out, size_t size)
{
    return snapshot_read(((struct sleeper *)target)->memory, address, out, size);
}

static void walk_once(struct sleeper *sleeper, const struct sleep_point *point, struct stack *stack)
{
    struct registers registers = {.pc = point->pc, .known = REGISTER_BIT(REGISTER_SP)};
    registers.value[REGISTER_SP] = point->sp;
#if defined(__x86_64__)
    enum { RDI = 5 }; /* where vfork keeps its return address */
    registers.value[RDI] = point->arguments[0];
    registers.known |= point->call == NO_SYSTEM_CALL ? 0 : REGISTER_BIT(RDI);
#endif
    sleeper->target = (struct walk_target){.find_code = find_code,
                                           .confirm = confirm,
                                           .read = read_memory,
                                           .second_reader = libunwind_step,
                                           .recover = recover_register};
    languages_prepare(sleeper);
    walk_across_stacks(&sleeper->target, registers, stack);
}

/* Returns the frame that has called the innermost of them, or 0. */
static uint64_t drop_runtime_frames(struct watched_image *image, struct stack *stack)
{
    uint64_t caller = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        if (watched_image_is_runtime(image, stack->frames[i] - 1))
            continue;
        caller = !caller && kept < i ? stack->frames[i] : caller;
        stack->frames[kept] = stack->frames[i];
        stack->stack_pointers[kept++] = stack->stack_pointers[i];
    }
    stack->depth = kept;
    return caller;
}

GBytes *blocked_stack_walk(struct sleeper *sleeper, const struct sleep_point *point,
                           struct walk_space *space)
{
    struct watched_image *image = sleeper->image;
    struct stack stack = {space->frames, space->stack_pointers, .capacity = MAX_STACK_DEPTH};
    watched_image_refresh(image);
    do
        walk_once(sleeper, point, &stack);
    while (watched_image_refresh(image));
    struct blocked_stack head = {.status = stack.status,
                                 .remapped_at = image->process.remapped_at,
                                 .is_overhead = watched_image_is_runtime(image, point->pc),
                                 .is_in_fault = point->call == NO_SYSTEM_CALL};
    head.caller = drop_runtime_frames(image, &stack);
    head.depth = stack.depth;
    head.language = languages_describe_sleeper(sleeper, &stack, &space->said);
    head.word_count = head.language ? space->said.depth : 0;
    head.language_state = head.language ? space->said.state : 0;
    const size_t size = sizeof head + ((size_t)head.depth + head.word_count) * sizeof(uint64_t);
    struct blocked_stack *whole = g_malloc(size);
    *whole = head;
    memcpy(whole->frames, stack.frames, head.depth * sizeof(uint64_t));
    memcpy(whole->frames + head.depth, space->said.words, head.word_count * sizeof(uint64_t));
    for (uint32_t i = 0; i < head.depth; i++)
        watched_image_use(image, stack.frames[i] - 1);
    return g_bytes_new_take(whole, size);
}

/* The PC is the kernel's word, so only the callers need proof. The faults of one loop, which may
 * have been unrolled, share theirs. */
static GBytes *claim_of(GBytes *stack)
{
    enum { LOOP_SIZE = 512 };
    const struct blocked_stack *walked = blocked_stack_in(stack);
    if (!walked->is_in_fault || !walked->depth)
        return g_bytes_ref(stack);
    struct blocked_stack *claim = g_memdup2(walked, g_bytes_get_size(stack));
    claim->frames[0] -= claim->frames[0] % LOOP_SIZE;
    return g_bytes_new_take(claim, g_bytes_get_size(stack));
}

void blocked_stack_prove(struct watched_image *image, GBytes *stack)
{
    if (g_hash_table_size(image->proven_stacks) == MOST_PROVEN_STACKS)
        g_hash_table_remove_all(image->proven_stacks);
    g_hash_table_add(image->proven_stacks, claim_of(stack));
}

bool blocked_stack_is_proven(const struct watched_image *image, GBytes *stack)
{
    g_autoptr(GBytes) claim = claim_of(stack);
    return g_hash_table_contains(image->proven_stacks, claim);
}

void blocked_stack_write(struct watched_image *image, const struct thread_identity *thread,
                         GBytes *stack, bool was_proven, struct sample sample)
{
    const struct blocked_stack *walked = blocked_stack_in(stack);
    const bool counts = was_proven || blocked_stack_is_proven(image, stack);
    sample.flags |= counts ? walked->status : WALK_FAILED;
    if (counts && walked->language) {
        sample.flags |= SAMPLE_HAS_LANGUAGE;
        sample.language = walked->language;
        sample.language_state = walked->language_state;
        sample.language_words = walked->frames + walked->depth;
        sample.language_depth = walked->word_count;
    }
    struct thread_builder *samples = watched_image_samples(image, thread);
    if (image->process.remapped_at) /* the same addresses may have meant other code in the last */
        thread_builder_forget_stack(samples);
    thread_builder_add(samples, &sample, walked->frames,
                       counts ? walked->depth : MIN(walked->depth, 1));
}
