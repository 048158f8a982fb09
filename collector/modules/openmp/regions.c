#include "collector/modules/openmp/regions.h"

#include "collector/runtime/modules.h"
#include "collector/runtime/thread.h"

enum { LONGEST_HOLD = 100000 /* nanoseconds */ };

/* The regions that one thread has begun. It goes with the thread's state to the next thread. */
struct pool {
    uint64_t regions_begun;
    struct parallel_region regions[MAX_REGION_NESTING];
};

THREAD_LOCAL struct membership membership;

static THREAD_LOCAL struct pool *own_pool;
static THREAD_LOCAL uint32_t nesting;

/* The region whose words the thread's last sample had, in which stream. */
static THREAD_LOCAL struct {
    const struct parallel_region *region;
    uint64_t serial;
    uint32_t stream_number;
} described;

static language_describer describe;

/* Member by member: a wide load of what narrow stores have just written stalls the processor. */
static inline void copy_membership(volatile struct membership *to, const struct membership *from)
{
    to->region = NULL; /* so that a handler sees the old one, none or the new one */
    to->serial = from->serial;
    to->task = from->task;
    to->number = from->number;
    to->team_size = from->team_size;
    to->phase = from->phase;
    to->barrier = from->barrier;
    to->region = from->region;
}

struct parallel_region *region_reserve(void)
{
    if (!own_pool && !nesting && current_thread && runtime_is_recording()) {
        languages_enable(LANGUAGE_OPENMP, describe);
        own_pool = languages_room(current_thread, LANGUAGE_OPENMP, sizeof *own_pool);
    }
    const uint32_t level = nesting++;
    return own_pool && level < MAX_REGION_NESTING ? &own_pool->regions[level] : NULL;
}

void region_begin(struct parallel_region *region)
{
    const uint64_t serial = own_pool->regions_begun++ % ((UINT64_C(1) << SERIAL_BITS) - 1) + 1;
    copy_membership(&region->outer, &membership);
    region->beginner = current_thread ? (uint64_t)current_thread->handle : 0;
    atomic_store_explicit(&region->serial, serial, memory_order_release);
    copy_membership(&membership, &(struct membership){.region = region, .serial = serial});
}

void region_join(struct parallel_region *region, uint64_t serial, unsigned number,
                 unsigned team_size)
{
    copy_membership(&membership, &(struct membership){.region = region,
                                                      .serial = serial,
                                                      .number = (uint16_t)number,
                                                      .team_size = (uint16_t)team_size,
                                                      .phase = PHASE_IN_BODY});
}

void region_end(void)
{
    if (!nesting || --nesting >= MAX_REGION_NESTING || !own_pool)
        return;
    struct parallel_region *region = &own_pool->regions[nesting];
    /* Or a short region would always end under the walk of a member at its last barrier. */
    for (uint64_t until; (until = region->held_until);)
        if (runtime_now() >= until)
            region->held_until = 0;
    copy_membership(&membership, &region->outer);
    atomic_store_explicit(&region->serial, 0, memory_order_relaxed);
    atomic_thread_fence(memory_order_release);
}

static bool is_running(const struct membership *member)
{
    atomic_thread_fence(memory_order_acquire);
    return member->region && member->serial && member->region->serial == member->serial;
}

/* Another thread's stack is read through the kernel, so no race can make this fault. */
static void walk_from(const struct parallel_region *region, struct walk_target *target,
                      struct stack *stack)
{
    struct registers registers = {.pc = region->pc,
                                  .known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_FP) |
                                           REGISTER_BIT(REGISTER_BASE)};
    registers.value[REGISTER_SP] = region->sp;
    registers.value[REGISTER_FP] = region->fp;
    registers.value[REGISTER_BASE] = region->base;
#if defined(__aarch64__)
    registers.value[REGISTER_LINK] = region->link;
    registers.known |= REGISTER_BIT(REGISTER_LINK);
#endif
    const struct span own_stack = target->stack;
    if (region->copied_size)
        target->stack = (struct span){region->copied, region->sp, region->copied_size};
    walk_stack(target, &registers, stack);
    target->stack = own_stack;
}

static void describe_member(const struct membership *member, struct region_summary summary,
                            struct walk_target *target, uint64_t words[REGION_WORDS])
{
    summary.member_number = member->number;
    summary.team_size = member->team_size;
    summary.phase = member->phase;
    words[WORD_SUMMARY] = region_summary_pack(summary);
    words[WORD_TASK] = member->task;
    words[WORD_BODY] = (uintptr_t)member->region->body;
    /* So that the stream says what they point into. */
    for (enum region_word word = WORD_TASK; word <= WORD_BODY; word++)
        if (words[word])
            target->find_code(target, words[word], false);
}

/* If the words run out, the outermost region that fits counts as truncated. */
static void describe_regions(struct walk_target *target, struct language_stack *stack)
{
    struct membership member = membership;
    bool began_it = own_pool && (uintptr_t)member.region - (uintptr_t)own_pool < sizeof *own_pool;
    for (uint32_t level = 1; is_running(&member); level++) {
        uint64_t *words = stack->words + stack->depth;
        const uint32_t room = MAX_STACK_DEPTH - stack->depth - REGION_WORDS;
        struct stack walked = {.frames = words + REGION_WORDS, .capacity = room};
        walk_from(member.region, target, &walked);
        const struct membership outer = member.region->outer;
        const bool is_last = level == MAX_REGION_NESTING || room - walked.depth <= REGION_WORDS;
        describe_member(&member,
                        (struct region_summary){.depth = (uint16_t)walked.depth,
                                                .status = is_last && is_running(&outer)
                                                              ? WALK_TRUNCATED
                                                              : walked.status,
                                                .member_began_it = began_it},
                        target, words);
        stack->depth += REGION_WORDS + walked.depth;
        if (is_last)
            return;
        began_it = outer.region && outer.region + 1 == member.region; /* in one pool */
        member = outer;
    }
}

static bool describe(struct thread *thread, const ucontext_t *context, struct walk_target *target,
                     struct language_stack *stack)
{
    (void)thread, (void)context;
    if (!is_running(&membership))
        return false;
    struct parallel_region *region = membership.region;
    stack->state = membership.barrier;
    if (stack->language == LANGUAGE_OPENMP && described.region == region &&
        described.serial == membership.serial && described.stream_number == runtime.stream_number) {
        describe_member(&membership, region_summary_unpack(stack->words[WORD_SUMMARY]), target,
                        stack->words);
        return true;
    }
    uint64_t until = runtime_now() + LONGEST_HOLD;
    region->held_until = until;
    stack->depth = 0;
    describe_regions(target, stack);
    const bool has_lasted = is_running(&membership);
    atomic_compare_exchange_strong(&region->held_until, &until, 0);
    described.region = region;
    described.serial = membership.serial;
    described.stream_number = runtime.stream_number;
    return has_lasted;
}

/* The membership of the outermost region that the calling thread is in. */
static bool find_outermost(struct membership *member)
{
    *member = membership;
    for (uint32_t level = 1; level < MAX_REGION_NESTING && is_running(member); level++) {
        const struct membership outer = member->region->outer;
        if (!is_running(&outer))
            return is_running(member);
        *member = outer;
    }
    return false;
}

static bool find_loan(struct loan *loan)
{
    struct membership outermost;
    if (!find_outermost(&outermost))
        return false;
    *loan = (struct loan){outermost.region->beginner, outermost.serial,
                          membership.phase == PHASE_IN_BODY};
    return loan->lender != (uint64_t)current_thread->handle;
}

static void walk_loan(struct walk_target *target, struct stack *stack)
{
    struct membership outermost;
    if (find_outermost(&outermost))
        walk_from(outermost.region, target, stack);
}

static bool is_in_region(const struct stack *stack)
{
    (void)stack;
    return membership.region;
}

REGISTER_MODULE(.needs_description = is_in_region, .find_loan = find_loan, .walk_loan = walk_loan);
